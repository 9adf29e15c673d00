//! The operations within each family of intrinsics, with the names that they have after the family's prefix.

macro_rules! operations {
    ($($(#[doc = $doc:literal])+ $family:ident { $($operation:ident = $name:literal,)+ })+) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $family {
            $($operation,)+
        }

        impl $family {
            pub(super) fn parse(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$operation),)+
                    _ => None,
                }
            }

            /// For making a symbol, such as that of the library's routine for the operation.
            #[allow(dead_code, reason = "passes make the symbols of only some families")]
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$operation => $name,)+
                }
            }
        }
    )+};
}

operations! {
    /// LLVM's operations on floating-point numbers.
    FloatOp {
        Abs = "fabs", CopySign = "copysign", MulAdd = "fmuladd", Fma = "fma", Min = "minnum", Max = "maxnum",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", Round = "round",
        Rint = "rint", NearbyInt = "nearbyint", RoundEven = "roundeven",
        Sqrt = "sqrt", Sin = "sin", Cos = "cos", Tan = "tan",
        Exp = "exp", Exp2 = "exp2", Log = "log", Log2 = "log2", Log10 = "log10", Pow = "pow",
    }

    /// LLVM's operations on integers.
    IntegerOp {
        Abs = "abs", SignedMin = "smin", SignedMax = "smax", UnsignedMin = "umin", UnsignedMax = "umax",
        CountOnes = "ctpop", LeadingZeros = "ctlz", TrailingZeros = "cttz",
        ReverseBits = "bitreverse", ReverseBytes = "bswap", FunnelLeft = "fshl", FunnelRight = "fshr",
    }

    /// The sums and differences that LLVM has in a saturating form, and in one that reports an overflow.
    Sum { SignedAdd = "sadd", SignedSub = "ssub", UnsignedAdd = "uadd", UnsignedSub = "usub", }

    /// Vulkan's own floating-point instructions, with Vulkan's precision. `MulAdd` may round once or twice.
    HardwareOp {
        Divide = "divide", Fma = "fma", MulAdd = "mul_add", Sqrt = "sqrt", InverseSqrt = "rsqrt",
        Min = "min", Max = "max", Sin = "sin", Cos = "cos", Exp2 = "exp2", Log2 = "log2",
    }

    /// What the library asks about the target and the build options.
    Fact {
        Float64 = "has_float64", SoftwareFloat64 = "has_software_float64",
        FusedFma16 = "has_fused_fma16", FusedFma32 = "has_fused_fma32", FusedFma64 = "has_fused_fma64",
        ExactDivision32 = "has_exact_division32", ExactDivision64 = "has_exact_division64",
        ExactSqrt32 = "has_exact_sqrt32", ExactSqrt64 = "has_exact_sqrt64", CloseExp2 = "has_close_exp2",
        CloseRoots = "has_close_roots", DotProduct = "has_dot_product",
        KeepsDenormals32 = "keeps_denormals32", CorrectRounding32 = "wants_correct_rounding32",
        RawExtremes16 = "has_raw_extremes16", RawExtremes32 = "has_raw_extremes32",
        AtomicAdd32 = "has_atomic_add32", AtomicAdd64 = "has_atomic_add64",
        ImageFilter = "has_image_filter", ImageSwizzle = "has_image_swizzle",
    }

    /// What a kernel asks about its launch. The first four are about the Vulkan dispatch, and the last three serve a
    /// coarsened kernel. The others read the hidden argument of the same name.
    Query {
        GlobalId = "dispatch_global_id", GroupId = "dispatch_group_id",
        LocalId = "dispatch_local_id", GroupSize = "dispatch_group_size",
        GlobalIdBase = "global_id_base", GroupIdBase = "group_id_base", GlobalOffset = "global_offset",
        GlobalSize = "global_size", GroupCount = "group_count", EnqueuedGroupSize = "enqueued_group_size",
        Dimensions = "dimensions", RendezvousStart = "rendezvous_start", ArgumentBytes = "argument_bytes",
        Multiplier = "multiplier", Shift = "shift",
        IsCoarsened = "is_coarsened", CoarsenedId = "coarsened_id", CoarsenedIsInRange = "coarsened_is_in_range",
    }

    /// The sub-group operations other than reductions and scans.
    SubgroupOp { Size = "size", Id = "id", Lane = "lane", Barrier = "barrier", Ballot = "ballot", Shuffle = "shuffle", }

    /// Which lanes of a sub-group a result combines: all, or those up to its own, with or without that.
    Scan { Reduce = "reduce", Inclusive = "inclusive", Exclusive = "exclusive", }

    /// How a reduction or a scan combines two values.
    Combiner { Add = "add", Mul = "mul", Min = "min", Max = "max", And = "and", Or = "or", Xor = "xor", }

    /// The type of an overload's one parameter, as its symbol spells it.
    Number { Signed = "i", Unsigned = "j", Float = "f", }

    /// `Words` gives an image's size and format. `Fetch` and `Filter` read a read-only image, and `Load` any other.
    ImageOp { Words = "words", Fetch = "fetch", Filter = "filter", Load = "load", Write = "write", }
}
