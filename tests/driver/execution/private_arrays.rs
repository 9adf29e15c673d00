//! Private arrays that are too large to leave to the Vulkan driver, and so are in a buffer.

use support::{Context, QueueExt, Range, in_child};

/// Each work-item marks every page of its array, waits for the others, and counts the marks that are still its own.
fn keeps_each_work_items_array(context: &Context, element: &str, bytes: usize, range: Range, items: usize) {
    let source = format!(
        "enum {{ COUNT = {bytes} / sizeof({element}), STEP = 4096 / sizeof({element}) }};
        kernel void k(global uint *out, int zero) {{
            uint id = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
            {element} large[COUNT];
            uint small[3] = {{1, 2, 3}}, own = 0;
            for (int i = COUNT - 1 + zero; i >= 0; i -= STEP) large[i] = id + i, large[i - 1] = id / 256;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = COUNT - 1; i >= 0; i -= STEP)
                own += large[i + zero] == ({element})(id + i) && large[i - 1] == id / 256;
            out[id] += own + small[zero + 2];
        }}"
    );
    let (queue, out, kernel) =
        (context.queue(), context.buffer(&vec![0u32; items]), context.build(source, "").kernel("k"));
    kernel.set_args(&[&out, &0i32]);
    queue.launch(&kernel, range.clone(), &[]);
    queue.launch(&kernel, range, &[]);
    assert_eq!(queue.read(&out), vec![2 * (bytes as u32 / 4096 + 3); items]);
}

#[test]
fn they_may_have_any_element_and_nearly_the_limits_size() {
    for element in ["uchar", "ushort", "float", "ulong"] {
        keeps_each_work_items_array(&Context::new(), element, 508 << 10, Range::from(16).local(&[8]), 16);
    }
}

#[test]
fn a_launch_may_need_more_than_there_is_room_for_at_once() {
    let range = Range::new(&[20, 12, 10]).local(&[4, 2, 2]);
    keeps_each_work_items_array(&Context::new(), "uint", 128 << 10, range, 2400);
}

#[test]
fn they_need_no_device_addresses() {
    // Starts the reader of the child's validation messages.
    let _context = Context::new();
    let body = || keeps_each_work_items_array(&Context::new(), "ushort", 128 << 10, Range::from(1500), 1500);
    in_child(&[("VULCL_DEVICE_PROFILE", "intel-gen7")], body).assert_success();
}

#[test]
fn they_may_be_initialised_and_copied() {
    let numbers: String = (0..20_000).map(|i| format!("{},", 3 * i)).collect();
    let source = format!(
        "typedef struct {{ int all[20000]; }} Table;
        kernel void k(global int *x) {{
            int id = get_global_id(0), zeros[30000] = {{0}};
            Table table = {{{{{numbers}}}}};
            table.all[x[id]] += 1, zeros[id] = 7;
            Table copy = table;
            table.all[x[id]] = 0;
            x[id] = copy.all[x[id]] + copy.all[id] + table.all[x[id]] + zeros[id] + zeros[x[id]];
        }}"
    );
    let context = Context::new();
    let (queue, values) = (context.queue(), context.buffer(&[19_999, 500, 2]));
    queue.run(&context.build(source, "").kernel("k"), 3, &[&values]);
    assert_eq!(queue.read(&values), [59_998 + 7, 1501 + 3 + 7, 7 + 7 + 7 + 7]);
}
