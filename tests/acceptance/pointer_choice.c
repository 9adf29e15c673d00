/* A pointer chosen at run time between two arrays and written through in a loop: the same choice for the
 * whole group or one per work-item, in global, local and private memory. */
#include "harness.h"
enum { N = 256 };

static const char *SOURCE =
    "kernel void choose(global int *even, global int *odd, int mode) {"
    "  local int l0[256], l1[256];"
    "  int p0[4] = {0}, p1[4] = {0};"
    "  uint me = get_local_id(0), step = get_local_size(0);"
    "  bool first = mode == 2 ? me % 2 == 0 : mode > 0;"
    "  global int *g = first ? even : odd;"
    "  local int *l = first ? l0 : l1;"
    "  private int *p = first ? p0 : p1;"
    "  for (uint i = me; i < 256; i += step) l0[i] = l1[i] = 0;"
    "  for (uint i = me; i < 256; i += step) { l[i] = i + 1; p[i % 4] = 1000; }"
    "  for (uint i = me; i < 256; i += step) g[i] = l0[i] - l1[i] + p0[i % 4] - p1[i % 4];"
    "}";

int main(void) {
    open_device();
    cl_kernel choose = build_kernel(SOURCE, "choose", "");
    for (size_t group = 1; group <= N; group *= 2)
        for (int mode = 0; mode < 3; mode++) {
            int even[N], odd[N];
            cl_mem a = zeroed_buffer(sizeof even), b = zeroed_buffer(sizeof odd);
            ARG(choose, 0, a);
            ARG(choose, 1, b);
            ARG(choose, 2, mode);
            launch(choose, group, group);
            read_buffer(a, sizeof even, even);
            read_buffer(b, sizeof odd, odd);
            for (int i = 0; i < N; i++) {
                int first = mode == 2 ? i % group % 2 == 0 : mode;
                EXPECT(even[i] == (first ? 1001 + i : 0) && odd[i] == (first ? 0 : -1001 - i));
            }
        }
}
