// What DPC++ makes of SYCL's main features. It stops at the first wrong result.
#include <cassert>
#include <complex>
#include <numeric>
#include <sycl/sycl.hpp>

using namespace sycl;

constexpr int ITEMS = 256, GROUP = 64;
const nd_range<1> IN_GROUPS(ITEMS, GROUP);

template <class T> T *shared_zeros(queue &commands) {
    T *values = malloc_shared<T>(ITEMS, commands);
    std::fill_n(values, ITEMS, T());
    return values;
}

// These come from DPC++'s device libraries, which the runtime links to the kernel.
void standard_math(queue &commands) {
    auto formula = [](double x) { return std::tgamma(x) + (std::exp(std::complex(x, 1.)) / std::complex(2., x)).real(); };
    double *value = shared_zeros<double>(commands);
    *value = 0.7;
    commands.single_task([=] { *value = formula(*value); }).wait();
    assert(std::fabs(*value - formula(0.7)) < 1e-12);
}

void group_algorithms(queue &commands) {
    long *products = shared_zeros<long>(commands), *sums = shared_zeros<long>(commands);
    commands.parallel_for(IN_GROUPS, [=](nd_item<1> item) {
        long id = item.get_local_id(0);
        products[item.get_global_id(0)] = reduce_over_group(item.get_group(), id % 16 == 0 ? 2 : 1, multiplies<>());
        sums[item.get_global_id(0)] = exclusive_scan_over_group(item.get_group(), id, plus<>());
    }).wait();
    for (int i = 0; i < ITEMS; i++) assert(products[i] == 16 && sums[i] == i % GROUP * (i % GROUP - 1) / 2);
}

void wide_atomics(queue &commands) {
    double *total = shared_zeros<double>(commands);
    commands.submit([&](handler &command) {
        local_accessor<double> part(1, command);
        command.parallel_for(IN_GROUPS, [=](nd_item<1> item) {
            if (item.get_group().leader()) part[0] = 0;
            group_barrier(item.get_group());
            atomic_ref<double, memory_order::relaxed, memory_scope::work_group>{part[0]} += 0.5;
            group_barrier(item.get_group());
            if (item.get_group().leader()) atomic_ref<double, memory_order::acq_rel, memory_scope::device>{*total} += part[0];
        });
    }).wait();
    assert(*total == ITEMS / 2);
}

void reductions(queue &commands) {
    double *total = shared_zeros<double>(commands);
    commands.parallel_for(range(100000), reduction(total, plus<>()), [](id<1> i, auto &sum) { sum += i[0]; }).wait();
    assert(*total == 99999 * 50000.);
}

constexpr specialization_id<int> NUMBER(3);

void specialisation(queue &commands) {
    int *out = shared_zeros<int>(commands);
    for (int number : {5, 9}) {
        commands.submit([&](handler &command) {
            command.set_specialization_constant<NUMBER>(number);
            command.single_task([=](kernel_handler kernel) { *out = kernel.get_specialization_constant<NUMBER>(); });
        }).wait();
        assert(*out == number);
    }
}

void hierarchical(queue &commands) {
    int *out = shared_zeros<int>(commands);
    commands.submit([&](handler &command) {
        command.parallel_for_work_group(range(ITEMS / GROUP), range(GROUP), [=](group<1> team) {
            int tile[GROUP];
            team.parallel_for_work_item([&](h_item<1> item) { tile[item.get_local_id(0)] = item.get_global_id(0); });
            team.parallel_for_work_item([&](h_item<1> item) { out[item.get_global_id(0)] = tile[GROUP - 1 - item.get_local_id(0)]; });
        });
    }).wait();
    for (int i = 0; i < ITEMS; i++) assert(out[i] == (i ^ (GROUP - 1)));
}

void buffers(queue &commands) {
    std::vector<int> values(7 * 11 * 13);
    {
        buffer box(values.data(), range(7, 11, 13));
        commands.submit([&](handler &command) {
            accessor cells(box, command);
            command.parallel_for(box.get_range(), [=](item<3> cell) { cells[cell] = cell.get_linear_id(); });
        });
        commands.submit([&](handler &command) { command.fill(accessor(box, command, range(2, 2, 2), id(1, 1, 1)), -1); });
    }
    assert(values[1000] == 1000 && values[11 * 13 + 13 + 1] == -1);
}

void linked_list(queue &commands) {
    struct Node {
        Node *next;
        int value;
    };
    Node *nodes = shared_zeros<Node>(commands);
    for (int i = 0; i < ITEMS; i++) nodes[i] = {i + 1 < ITEMS ? nodes + i + 1 : nullptr, i};
    int *sum = shared_zeros<int>(commands);
    commands.single_task([=] {
        for (Node *node = nodes; node; node = node->next) *sum += node->value;
    }).wait();
    assert(*sum == ITEMS * (ITEMS - 1) / 2);
}

void sub_group_blocks(queue &commands) {
    int *in = shared_zeros<int>(commands), *out = shared_zeros<int>(commands);
    std::iota(in, in + ITEMS, 0);
    commands.parallel_for(IN_GROUPS, [=](nd_item<1> item) {
        int first = item.get_global_id(0) - item.get_sub_group().get_local_id()[0], value;
        ext::oneapi::experimental::group_load(item.get_sub_group(), in + first, value);
        ext::oneapi::experimental::group_store(item.get_sub_group(), 2 * value, out + first);
    }).wait();
    for (int i = 0; i < ITEMS; i++) assert(out[i] == 2 * i);
}

ext::oneapi::experimental::device_global<int> counter;

void device_variable(queue &commands) {
    int value = 5;
    commands.copy(&value, counter).wait();
    commands.single_task([] { counter += 1; }).wait();
    commands.copy(counter, &value).wait();
    assert(value == 6);
}

int main() {
    queue commands;
    assert(commands.get_device().get_platform().get_info<info::platform::name>() == "vulcl");
    for (auto check : {standard_math, group_algorithms, wide_atomics, reductions, specialisation, hierarchical, buffers,
                       linked_list, sub_group_blocks, device_variable})
        check(commands);
}
