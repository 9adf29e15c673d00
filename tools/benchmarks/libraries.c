/* Times CLBlast's GEMM, with the same tuning parameters on every driver, and clFFT. Usage: libraries small|full */
#include "bench.h"
#include <clFFT.h>
#include <clblast_c.h>

/* `parameters` is "NAME=VALUE ...". */
static void tune(const char *kernel, CLBlastPrecision precision, const char *parameters) {
    static char texts[32][32];
    const char *names[32];
    size_t values[32], count = 0;
    for (int used; sscanf(parameters, " %31[^=]=%zu%n", texts[count], values + count, &used) == 2; parameters += used)
        names[count] = texts[count], count++;
    CHECK(CLBlastOverrideParameters(device, kernel, precision, count, names, values));
}

struct product {
    size_t n, size;
    cl_mem a, b, c;
};

static void multiply(void *work) {
    struct product *it = work;
    size_t n = it->n;
#define GEMM(routine)                                                                                             \
    routine(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, it->a, 0, n, it->b, 0, n, 0, \
            it->c, 0, n, &queue, NULL)
    CHECK(it->size == sizeof(float) ? GEMM(CLBlastSgemm) : GEMM(CLBlastDgemm));
}

static void gemm(const char *name, size_t n, size_t size, const char *parameters) {
    CLBlastPrecision precision = size == sizeof(float) ? CLBlastPrecisionSingle : CLBlastPrecisionDouble;
    tune("Xgemm", precision, parameters);
    tune("GemmRoutine", precision, "XGEMM_MIN_INDIRECT_SIZE=1");
    tune("Copy", precision, "COPY_DIMX=32 COPY_DIMY=8 COPY_VW=2 COPY_WPT=1");
    tune("Pad", precision, "PAD_DIMX=32 PAD_DIMY=8 PAD_WPTX=2 PAD_WPTY=1");
    tune("Transpose", precision, "TRA_DIM=16 TRA_PAD=1 TRA_SHUFFLE=0 TRA_WPT=2");
    tune("Padtranspose", precision, "PADTRA_PAD=1 PADTRA_TILE=16 PADTRA_WPT=2");
    struct product it = {n, size, random_buffer(n * n, size), NULL, NULL};
    it.b = random_buffer(n * n, size), it.c = random_buffer(n * n, size);
    double time = timed(multiply, &it, n > 1024 ? 4 : 1);
    printf("clblast/%s_%zu %.2f %.9g\n", name, n, time, digest(it.c, n * n, size));
}

struct transform {
    clfftPlanHandle plan;
    cl_mem in, out;
};

static void forward(void *work) {
    struct transform *it = work;
    CHECK(clfftEnqueueTransform(it->plan, CLFFT_FORWARD, 1, &queue, 0, NULL, NULL, &it->in, &it->out, NULL));
}

static void fft(size_t points, int repeats) {
    clfftSetupData setup;
    struct transform it = {0, random_buffer(2 * points, sizeof(float)), buffer(2 * points * sizeof(float), NULL)};
    CHECK(clfftInitSetupData(&setup));
    CHECK(clfftSetup(&setup));
    CHECK(clfftCreateDefaultPlan(&it.plan, context, CLFFT_1D, &points));
    CHECK(clfftSetResultLocation(it.plan, CLFFT_OUTOFPLACE));
    CHECK(clfftBakePlan(it.plan, 1, &queue, NULL, NULL));
    double time = timed(forward, &it, repeats);
    printf("clfft/%zu_points %.2f %.9g\n", points, time, digest(it.out, 2 * points, sizeof(float)));
    CHECK(clfftDestroyPlan(&it.plan));
    CHECK(clfftTeardown());
}

int main(int argc, char **argv) {
    int small = is_small(argc, argv);
    open_device();
    gemm("sgemm", small ? 256 : 4096, sizeof(float),
         "GEMMK=0 KREG=1 KWG=16 KWI=2 MDIMA=16 MDIMC=16 MWG=128 NDIMB=16 NDIMC=16 NWG=128 SA=1 SB=1 STRM=1 STRN=1 "
         "VWM=4 VWN=4");
    gemm("dgemm", small ? 256 : 4096, sizeof(double),
         "GEMMK=0 KREG=1 KWG=16 KWI=2 MDIMA=16 MDIMC=16 MWG=128 NDIMB=16 NDIMC=16 NWG=64 SA=1 SB=1 STRM=1 STRN=1 "
         "VWM=2 VWN=2");
    fft(small ? 1 << 14 : 1 << 20, small ? 1 : 100);
}
