//! The sub-group and work-group functions, in groups that end with a partial sub-group.

use crate::helpers::lanes::PRAGMAS;
use crate::helpers::values::{Kind, Type, Value, encode, seeded};
use std::fmt::Write;
use std::ptr::null_mut;
use support::cl::*;
use support::{Context, Kernel, QueueExt, Range, check};

/// No size of sub-groups divides its rows, or the whole.
const GROUP: [usize; 3] = [5, 7, 3];
const ITEMS: usize = 105;

/// `None` where the device has no sub-groups.
fn context() -> Option<Context> {
    support::requires("__opencl_c_subgroups").then(Context::new)
}

fn ask(kernel: &Kernel, name: u32, input: &[usize]) -> usize {
    let (mut answer, input) = (0usize, (size_of_val(input), input.as_ptr().cast()));
    // SAFETY: each pointer has as many bytes as stated.
    check(unsafe {
        clGetKernelSubGroupInfo(
            kernel.raw(),
            null_mut(),
            name,
            input.0,
            input.1,
            8,
            (&raw mut answer).cast(),
            null_mut(),
        )
    });
    answer
}

/// What a work-item can know: the values of its whole group, its place, and the size of a full sub-group.
struct View<'a> {
    of: Type,
    values: &'a [i128],
    me: usize,
    lanes: usize,
}

impl View<'_> {
    fn lane(&self) -> usize {
        self.me % self.lanes
    }

    fn subgroup(&self) -> std::ops::Range<usize> {
        self.me - self.lane()..(self.me - self.lane() + self.lanes).min(ITEMS)
    }

    /// `None` past the end of the sub-group.
    fn at_lane(&self, lane: usize) -> Option<i128> {
        self.subgroup().nth(lane).map(|item| self.values[item])
    }

    /// Combines the values of those `members` that a form of reduction or scan covers.
    fn combine(&self, form: &str, operation: &str, members: impl Iterator<Item = usize>) -> i128 {
        let is_covered =
            |&item: &usize| form == "reduce" || item < self.me || (item == self.me && form == "scan_inclusive");
        let (values, is_float) =
            (members.filter(is_covered).map(|item| self.values[item]), self.of.kind == Kind::Float);
        match operation {
            "add" => values.sum(),
            "mul" => values.fold(1, i128::wrapping_mul),
            "min" => values.min().unwrap_or_else(|| if is_float { i128::MAX } else { self.of.highest() }),
            "max" => values.max().unwrap_or_else(|| if is_float { -i128::MAX } else { self.of.lowest() }),
            "and" => values.fold(-1, |a, b| a & b),
            "or" => values.fold(0, |a, b| a | b),
            _ => values.fold(0, |a, b| a ^ b),
        }
    }
}

/// An expression in a work-item's value `x`, and its answer where it has one. The largest stand for infinities.
type Case = (String, Box<dyn Fn(&View) -> Option<i128>>);

const FORMS: [&str; 3] = ["reduce", "scan_inclusive", "scan_exclusive"];

fn case(expression: impl Into<String>, answer: impl Fn(&View) -> Option<i128> + 'static) -> Case {
    (expression.into(), Box::new(answer))
}

fn types(context: &Context) -> Vec<Type> {
    let is_offered = |of: &Type| {
        of.kind != Kind::Float || of.bits == 32 || context.device().has_extension(&format!("cl_khr_fp{}", of.bits))
    };
    let all = [(Kind::Signed, 8), (Kind::Unsigned, 16), (Kind::Signed, 32), (Kind::Unsigned, 32), (Kind::Signed, 64)];
    let all = all.into_iter().chain([16, 32, 64].map(|bits| (Kind::Float, bits)));
    all.map(|(kind, bits)| Type { kind, bits }).filter(is_offered).collect()
}

/// Runs the cases in one group, in the work-items for which `takes_part` holds. `condition` says the same of `me`.
fn run(context: &Context, of: Type, (condition, takes_part): (&str, fn(usize) -> bool), cases: &[Case]) {
    let random = &mut seeded();
    // Sums and products of these floats are exact in any order. Odd integers keep a product from becoming 0.
    let number = |item| match of.kind {
        Kind::Float => [-1, 1][usize::from(random.bool())] * if item % 9 == 0 { 2 } else { 1 },
        Kind::Signed if of.bits >= 32 => i128::from(random.i8(..) | 1) << (of.bits - 16) | 1,
        _ => of.wrap(random.i128(..) | 1).int(),
    };
    let values: Vec<_> = (0..ITEMS).map(number).collect();
    let value_of = |number: i128| -> Value {
        match of.kind {
            Kind::Float if number.abs() == i128::MAX => of.nearest(number as f64 * f64::INFINITY),
            Kind::Float => of.nearest(number as f64),
            _ => of.wrap(number),
        }
    };
    let mut source = format!("{PRAGMAS}kernel void test(global const {of} *in, global {of} *out) {{\n");
    writeln!(source, "uint me = get_local_linear_id(); {of} x = in[me]; if ({condition}) {{").unwrap();
    for (index, (expression, _)) in cases.iter().enumerate() {
        writeln!(source, "out[{index} * {ITEMS} + me] = {expression};").unwrap();
    }
    let (kernel, queue) = (context.build(source + "}}", "-cl-std=CL3.0").kernel("test"), context.queue());
    let input = context.buffer(&encode(&values.iter().copied().map(value_of).collect::<Vec<_>>()));
    let out = context.buffer(&vec![0u8; cases.len() * ITEMS * of.size()]);
    queue.run(&kernel, Range::new(&GROUP).local(&GROUP), &[&input, &out]);

    let lanes = ask(&kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &GROUP);
    for ((expression, answer), results) in cases.iter().zip(of.decode(&queue.read(&out)).chunks(ITEMS)) {
        for me in (0..ITEMS).filter(|&me| takes_part(me)) {
            let wanted = answer(&View { of, values: &values, me, lanes }).map(value_of);
            assert!(
                wanted.is_none_or(|it| it == results[me]),
                "{expression} in work-item {me} is {:?}, not {wanted:?}",
                results[me]
            );
        }
    }
}

const ALL: (&str, fn(usize) -> bool) = ("true", |_| true);
const SOME: (&str, fn(usize) -> bool) = ("me % 7 % 3 != 0", |me| me % 7 % 3 != 0);

#[test]
fn whole_subgroups_combine_and_exchange() {
    let Some(context) = context() else { return };
    for of in types(&context) {
        let mut cases = vec![
            case("sub_group_broadcast(x, 0)", |it| it.at_lane(0)),
            case(format!("sub_group_broadcast(({of}3)(0, 0, x), 0).z"), |it| it.at_lane(0)),
            case("sub_group_shuffle(x, me * 3 % get_sub_group_size())", |it| {
                it.at_lane(it.me * 3 % it.subgroup().len())
            }),
            case("sub_group_shuffle_xor(x, 5)", |it| it.at_lane(it.lane() ^ 5)),
            case("sub_group_shuffle_up(x, 2)", |it| it.at_lane(it.lane().checked_sub(2)?)),
            case("sub_group_shuffle_down(x, 3)", |it| it.at_lane(it.lane() + 3)),
            case("sub_group_rotate(x, -1)", |it| it.at_lane((it.lane() + it.lanes - 1) % it.lanes)),
            case("sub_group_clustered_rotate(x, 1, 4)", |it| it.at_lane(it.lane() / 4 * 4 + (it.lane() + 1) % 4)),
        ];
        for (form, operation) in FORMS.into_iter().zip(["min", "add", "max"]).chain([("reduce", "add")]) {
            cases.push(case(format!("sub_group_{form}_{operation}(x)"), move |it| {
                Some(it.combine(form, operation, it.subgroup()))
            }));
        }
        run(&context, of, ALL, &cases);
    }
}

#[test]
fn only_active_work_items_take_part() {
    let Some(context) = context() else { return };
    let active = |it: &View| it.subgroup().filter(|&item| SOME.1(item)).collect::<Vec<_>>().into_iter();
    for of in types(&context) {
        let mut cases = vec![
            case("sub_group_broadcast_first(x)", move |it| Some(it.values[active(it).next()?])),
            case("sub_group_elect()", move |it| Some((active(it).next() == Some(it.me)).into())),
            case(format!("sub_group_non_uniform_all_equal(({of})(me / 24))"), move |it| {
                Some(active(it).all(|item| item / 24 == it.me / 24).into())
            }),
        ];
        let operations = ["min", "max", "mul", "add", "and", "or", "xor"].into_iter().take(if of.kind == Kind::Float {
            4
        } else {
            7
        });
        // The forms take turns. The exclusive one shows the identity too.
        for (operation, other) in operations.zip(["reduce", "scan_inclusive"].into_iter().cycle()) {
            for form in ["scan_exclusive", other] {
                let call = format!("sub_group_non_uniform_{form}_{operation}(x)");
                cases.push(case(call, move |it| Some(it.combine(form, operation, active(it)))));
            }
        }
        let cluster = move |it: &View| active(it).filter(|item| item / 4 == it.me / 4).collect::<Vec<_>>().into_iter();
        cases.push(case("sub_group_clustered_reduce_add(x, 4)", move |it| {
            Some(it.combine("reduce", "add", cluster(it)))
        }));
        run(&context, of, SOME, &cases);
    }
}

#[test]
fn votes_and_ballots() {
    let Some(context) = context() else { return };
    let voters = |it: &View| {
        it.subgroup().filter(|&item| SOME.1(item) && item % 5 < 2).map(|item| item % it.lanes).collect::<Vec<_>>()
    };
    let count = move |it: &View, below: usize| Some(voters(it).iter().filter(|&&lane| lane < below).count() as i128);
    let ballot = |function: &str| format!("sub_group_{function}(sub_group_ballot(me % 5 < 2))");
    let mask = |name: &str| format!("as_long(get_sub_group_{name}_mask().xy)");
    let cases = [
        case("as_long(sub_group_ballot(me % 5 < 2).xy)", move |it| Some(voters(it).iter().map(|lane| 1 << lane).sum())),
        case(ballot("inverse_ballot"), |it| Some((it.me % 5 < 2).into())),
        case(ballot("ballot_bit_count"), move |it| count(it, it.lanes)),
        case(ballot("ballot_inclusive_scan"), move |it| count(it, it.lane() + 1)),
        case(ballot("ballot_exclusive_scan"), move |it| count(it, it.lane())),
        case(ballot("ballot_find_lsb"), move |it| Some(*voters(it).first()? as i128)),
        case(ballot("ballot_find_msb"), move |it| Some(*voters(it).last()? as i128)),
        case("sub_group_non_uniform_any(me == 50)", |it| Some(it.subgroup().contains(&50).into())),
        case("sub_group_non_uniform_all(me != 50 && me != 70)", |it| Some((!it.subgroup().contains(&50)).into())),
        case("sub_group_non_uniform_scan_exclusive_logical_xor(me % 5 < 2 ? 6 : 0)", move |it| {
            Some(count(it, it.lane())? % 2)
        }),
        case(mask("eq"), |it| Some(1 << it.lane())),
        case(mask("lt"), |it| Some((1 << it.lane()) - 1)),
        case(mask("ge"), |it| Some((1 << it.lanes) - (1 << it.lane()))),
    ];
    run(&context, Type { kind: Kind::Signed, bits: 64 }, SOME, &cases);
}

#[test]
fn work_groups_combine_in_order_of_their_ids() {
    let Some(context) = context() else { return };
    for of in types(&context).into_iter().filter(|of| of.kind == Kind::Float || of.bits >= 32) {
        let mut cases = vec![
            case("work_group_broadcast(x, 3, 2, 1)", |it| Some(it.values[35 + 2 * 5 + 3])),
            case("work_group_any(me == 104) + 2 * work_group_all(me != 104) + 4 * work_group_all(me + 2)", |_| Some(5)),
        ];
        for (form, operation) in FORMS.into_iter().flat_map(|form| ["add", "min", "max"].map(|it| (form, it))) {
            cases.push(case(format!("work_group_{form}_{operation}(x)"), move |it| {
                Some(it.combine(form, operation, 0..ITEMS))
            }));
        }
        run(&context, of, ALL, &cases);
    }
}

/// Every size that the device has, in launches with offsets, with partial groups, and of several dispatches.
#[test]
fn ids_and_sizes_agree_with_the_queries() {
    let Some(context) = context() else { return };
    let (queue, sizes) = (context.queue(), context.device().info_vec::<usize>(CL_DEVICE_SUB_GROUP_SIZES_INTEL));
    for required in [0].into_iter().chain(sizes) {
        let attribute = if required == 0 {
            String::new()
        } else {
            format!("__attribute__((intel_reqd_sub_group_size({required})))")
        };
        let source = format!(
            "{attribute} kernel void ids(global uint8 *out) {{
                out[get_global_linear_id()] = (uint8)(get_local_linear_id(), get_sub_group_id(), get_sub_group_local_id(),
                    get_sub_group_size(), sub_group_reduce_add(1), get_num_sub_groups(), get_enqueued_num_sub_groups(),
                    get_max_sub_group_size());
            }}"
        );
        let kernel = context.build(source, "-cl-std=CL3.0").kernel("ids");
        assert_eq!(ask(&kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, &[]), required);
        let shapes =
            [([300, 1, 1], [128, 1, 1]), ([20, 9, 2], [16, 4, 2]), ([3, 3, 3], [3, 3, 3]), ([2, 70_000, 1], [2, 1, 1])];
        for (global, group) in shapes {
            let lanes = ask(&kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &group);
            assert!(required == 0 || lanes == required);
            assert_eq!(ask(&kernel, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[3]), 3 * lanes);
            let (enqueued, out) = (
                ask(&kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &group),
                context.buffer(&vec![[0u32; 8]; global.iter().product()]),
            );
            queue.run(&kernel, Range::new(&global).local(&group).offset(&[7, 1, 2]), &[&out]);
            for (index, got) in queue.read(&out).into_iter().enumerate() {
                let id = [index % global[0], index / global[0] % global[1], index / global[0] / global[1]];
                let own = [0, 1, 2].map(|axis| group[axis].min(global[axis] - id[axis] / group[axis] * group[axis]));
                let me = (id[2] % group[2] * own[1] + id[1] % group[1]) * own[0] + id[0] % group[0];
                let items: usize = own.iter().product();
                let size = lanes.min(items - me / lanes * lanes);
                let wanted = [me, me / lanes, me % lanes, size, size, items.div_ceil(lanes), enqueued, lanes];
                assert_eq!(got, wanted.map(|it| it as u32), "work-item {id:?} of {global:?} in groups of {group:?}");
            }
        }
    }
}
