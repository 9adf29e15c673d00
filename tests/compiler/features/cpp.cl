// C++ for OpenCL, with an object that is constructed before any kernel runs.
//@ requires cl_ext_cxx_for_opencl
//@ options -cl-std=CLC++2021
//@ run scaled 4
//@   inout float 1 2 3 4 -> float 8 14 20 26
template <typename T> class Line {
    T slope, offset;

public:
    Line(T slope, T offset) : slope(2 * slope), offset(offset) {}
    ~Line() { slope = 0; }
    T operator()(const T &x) const { return mad(x, slope, offset); }
};

Line<float> shared(3, 1);

kernel void scaled(global float *values)
{
    auto &value = values[get_global_id(0)];
    Line<float> own(0.5f, 1);
    value = [&](float x) { return own(shared(x)); }(value);
}
