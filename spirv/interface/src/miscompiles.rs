//! The faults of Vulkan drivers' compilers that the compiler can work around.

use serde::{Deserialize, Serialize};
use std::ops::BitOrAssign;
use std::str::FromStr;

macro_rules! miscompiles {
    ($($(#[doc = $doc:literal])+ $name:ident,)+) => {
        /// What a driver gets wrong, and so is kept from seeing. `true` is always safe.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Miscompiles {
            $($(#[doc = $doc])+ pub $name: bool,)+
        }

        impl BitOrAssign for Miscompiles {
            fn bitor_assign(&mut self, other: Self) {
                $(self.$name |= other.$name;)+
            }
        }

        /// Reads a list between commas, from the left: `all`, a fault's name, or `-` and either of those.
        impl FromStr for Miscompiles {
            type Err = String;

            fn from_str(list: &str) -> Result<Self, String> {
                let mut faults = Self::default();
                for item in list.split(',') {
                    let (name, has_it) = item.strip_prefix('-').map_or((item, true), |name| (name, false));
                    match name {
                        "all" => faults = Self { $($name: has_it,)+ },
                        $(stringify!($name) => faults.$name = has_it,)+
                        _ => return Err(format!("{name:?} is none of {}", concat!("all", $(", ", stringify!($name)),+))),
                    }
                }
                Ok(faults)
            }
        }
    };
}

miscompiles! {
    /// Division of 64-bit integers.
    wide_division,
    /// The conversion of a `float` to a 64-bit integer.
    float_to_long,
    /// Arithmetic that it knows to fit in 8 or 16 bits.
    narrowed_integers,
    /// Arithmetic on a value that it knows to be 0 or 1.
    lowest_bits,
    /// The exchange of a value's two low bytes.
    byte_swaps,
    /// Sums and differences of 64 bits that it knows to saturate.
    saturation,
    /// A conversion to `half` whose result is converted again.
    half_round_trips,
    /// Comparisons of a constant with a float that it knows a bound of, and that is a NaN.
    nan_comparisons,
    /// Loops without an exit.
    endless_loops,
    /// Loads in a branch or loop, from an address that it knows to be the same for all work-items.
    unmasked_loads,
    /// A fused multiply-add of floats whose factors it knows, and whose addend it doesn't.
    constant_factors,
    /// Atomic loads from a buffer, which it lets a cache answer that other work-items' stores don't reach.
    cached_atomic_loads,
    /// Loops that only wait for a word of local memory to change.
    local_waits,
    /// The magnitude of a float that it knows not to be below zero, and that is -0.
    zero_magnitudes,
    /// The minimum or maximum of a float and a constant -0.
    zero_extremes,
}

impl Miscompiles {
    /// Whether a workaround hides values behind a zero that comes from the launch.
    pub fn need_opaque_zero(self) -> bool {
        Self { cached_atomic_loads: false, local_waits: false, zero_magnitudes: false, ..self } != Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::Miscompiles;

    #[test]
    fn a_list_adds_and_removes_faults() {
        assert_eq!("saturation".parse(), Ok(Miscompiles { saturation: true, ..Miscompiles::default() }));
        assert_eq!("saturation,-all".parse(), Ok(Miscompiles::default()));
        let most: Miscompiles = "all,-byte_swaps".parse().unwrap();
        assert!(most.wide_division && most.endless_loops && !most.byte_swaps);
        assert!("swaps".parse::<Miscompiles>().unwrap_err().contains("byte_swaps"));
    }
}
