/* A loop whose condition lives in a local argument, with barriers in its body, ends once for every work-item:
 * at every group size and slot, optimised or not. Each work-item prints one line before and one after,
 * and vulcl keeps each printf call whole. */
#include "harness.h"

#define SOURCE(slot) \
    "kernel void count(local uint *shared, global uint *trips, uint limit, int talk) {" \
    "  uint me = get_local_id(0), mine = 0;" \
    "  if (talk) printf(\"in %u\\n\", me);" \
    "  if (me == 0) shared[" slot "] = 0;" \
    "  barrier(CLK_LOCAL_MEM_FENCE);" \
    "  while (shared[" slot "] < limit) {" \
    "    barrier(CLK_LOCAL_MEM_FENCE);" \
    "    if (me == 0) shared[" slot "]++;" \
    "    mine++;" \
    "    barrier(CLK_LOCAL_MEM_FENCE);" \
    "  }" \
    "  atomic_add(&trips[get_global_id(0)], mine);" \
    "  if (talk) printf(\"out %u\\n\", me);" \
    "}"

static void run(cl_kernel count, size_t group, size_t groups, cl_uint limit, int talk) {
    cl_uint trips[3 * 256];
    cl_mem mem = zeroed_buffer(sizeof trips);
    CHECK(clSetKernelArg(count, 0, 1024, NULL));
    ARG(count, 1, mem);
    ARG(count, 2, limit);
    ARG(count, 3, talk);
    launch(count, group * groups, group);
    read_buffer(mem, sizeof trips, trips);
    for (size_t i = 0; i < group * groups; i++) EXPECT(trips[i] == limit);
    CHECK(clReleaseMemObject(mem));
}

static void check_printing(cl_kernel count) {
    FILE *capture = tmpfile();
    int terminal = dup(1), in[16] = {0}, out[16] = {0};
    dup2(fileno(capture), 1);
    run(count, 16, 1, 2, 1);
    CHECK(clFinish(queue));
    fflush(stdout);
    dup2(terminal, 1);
    rewind(capture);
    char word[8];
    for (unsigned me; fscanf(capture, "%7s %u", word, &me) == 2;) (strcmp(word, "in") ? out : in)[me % 16]++;
    for (int i = 0; i < 16; i++) EXPECT(in[i] == 1 && out[i] == 1);
}

int main(void) {
    open_device();
    const char *sources[] = {SOURCE("0"), SOURCE("1"), SOURCE("255")};
    for (int i = 0; i < 6; i++) {
        cl_kernel count = build_kernel(sources[i / 2], "count", i % 2 ? "-cl-opt-disable" : "");
        for (size_t group = 1; group <= 256; group *= 2) run(count, group, 3, 5, 0);
        check_printing(count);
    }
}
