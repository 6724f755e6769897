// The benchmarks' Boost.Context side: a switch with no scheduler or collector to tell.
//
//   fibers switch DEPTH | create
#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

using boost::context::fiber;
using Clock = std::chrono::steady_clock;

// Prints the median time of op, by the method of the Go side's measure.PerOp.
template <class Op> void perOp(Op op) {
    constexpr int ops = 1'000'000;
    std::vector<double> rounds;
    for (auto end = Clock::now() + std::chrono::milliseconds(500); rounds.size() < 4 || Clock::now() < end;) {
        auto began = Clock::now();
        for (int i = 0; i < ops; i++) op();
        rounds.push_back(std::chrono::duration<double, std::nano>(Clock::now() - began).count() / ops);
    }
    std::sort(rounds.begin() + 1, rounds.end());
    std::cout << rounds[(rounds.size() + 1) / 2] << " ns/op\n";
}

[[gnu::noinline]] long yieldForEver(fiber& caller, int depth) {
    volatile long filler[10] = {depth};
    if (depth > 1) return yieldForEver(caller, depth - 1) + filler[0];
    while (caller) caller = std::move(caller).resume();
    return 0;
}

int main(int argc, char** argv) {
    if (argc == 3 && argv[1] == std::string("switch")) {
        fiber callee{[depth = std::stoi(argv[2])](fiber&& caller) {
            yieldForEver(caller, depth);
            return std::move(caller);
        }};
        perOp([&] { callee = std::move(callee).resume(); });
    } else if (argc == 2 && argv[1] == std::string("create")) {
        boost::context::pooled_fixedsize_stack stacks(64 << 10);
        perOp([&] {
            fiber callee{std::allocator_arg, stacks, [](fiber&& caller) { return std::move(caller).resume(); }};
            std::move(callee).resume().resume();
        });
    } else {
        std::cerr << "usage: fibers switch DEPTH | create\n";
        return 2;
    }
}
