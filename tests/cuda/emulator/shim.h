// Runs CUDA kernels on the CPU. Each thread of a block is a fibre that runs until it must wait for others.
//
// Each warp runs as far ahead as the barriers let it, and `backwards` reverses the order of warps and lanes. So a
// missing __syncthreads() makes the two orders disagree. A barrier that not all threads reach is reported.

#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include <math.h>
#include <setjmp.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __noinline__
#define __shared__ static
#define __launch_bounds__(threads)

static struct { unsigned x; } threadIdx, blockIdx;

namespace emulator {

enum State { NEW, AT_SHUFFLE, AT_BARRIER, DONE };

struct Fibre {
    State state;
    jmp_buf resume;
    float offered, received;
    int partner;
    char stack[1 << 16];
};

static Fibre fibres[1024];
static jmp_buf scheduler;
static void (*body)();

static void wait(State state) {
    fibres[threadIdx.x].state = state;
    if (!_setjmp(fibres[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

static void run(int thread) {
    Fibre& fibre = fibres[threadIdx.x = thread];
    if (_setjmp(scheduler)) return;
    if (fibre.state != NEW) _longjmp(fibre.resume, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fibre.stack, 0, sizeof fibre.stack};
    makecontext(&context, [] { body(), wait(DONE); }, 0);
    setcontext(&context);
}

static bool agree(int first, int count) {
    for (int thread = first; thread < first + count; thread++)
        if (fibres[thread].state != fibres[first].state) return false;
    return true;
}

static bool run_block(int threads, bool backwards) {
    for (int thread = 0; thread < threads; thread++) fibres[thread].state = NEW;
    while (fibres[0].state != DONE) {
        for (int warp = 0; warp < threads; warp += 32) {
            const int first = backwards ? threads - 32 - warp : warp;
            do {
                for (int lane = 0; lane < 32; lane++) run(first + (backwards ? 31 - lane : lane));
                if (!agree(first, 32)) return false;
                for (int thread = first; thread < first + 32; thread++)
                    fibres[thread].received = fibres[fibres[thread].partner].offered;
            } while (fibres[first].state == AT_SHUFFLE);
        }
        if (!agree(0, threads)) return false;
    }
    return true;
}

static bool launch(void (*kernel)(), int blocks, int threads, bool backwards) {
    body = kernel;
    for (blockIdx.x = 0; blockIdx.x < unsigned(blocks); blockIdx.x++)
        if (!run_block(threads, backwards)) return false;
    return true;
}

// Every parameter of our kernels is a pointer.
static void** arguments;

template <class... Parameters>
void call(void (*kernel)(Parameters...)) {
    struct InOrder {
        InOrder(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
    };
    int next = 0;
    InOrder{kernel, static_cast<Parameters>(arguments[next++])...};
}

template <class... Parameters>
constexpr int parameters(void (*)(Parameters...)) { return sizeof...(Parameters); }

}  // namespace emulator

static void __syncthreads() { emulator::wait(emulator::AT_BARRIER); }

static float __shfl_xor_sync(unsigned, float value, int distance) {
    emulator::Fibre& fibre = emulator::fibres[threadIdx.x];
    fibre.offered = value, fibre.partner = threadIdx.x ^ distance;
    emulator::wait(emulator::AT_SHUFFLE);
    return fibre.received;
}

#define EXPORT(kernel)                                                                          \
    extern "C" bool launch(void** given, int count, int blocks, int threads, bool backwards) { \
        emulator::arguments = given;                                                            \
        return count == emulator::parameters(kernel) &&                                         \
               emulator::launch([] { emulator::call(kernel); }, blocks, threads, backwards);    \
    }
