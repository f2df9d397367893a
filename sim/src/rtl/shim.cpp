// Lets railcast clock a Verilated module. ports.h lists its ports, and model.h its sources.

#include "verilated.h"

#include <cstring>
#include <stdexcept>

// RTL that would end the process or never return throws instead.
[[noreturn]] static void fail(const std::string& what, const char* file, int line) {
    throw std::runtime_error(file && *file ? what + " at " + file + ":" + std::to_string(line) : what);
}
void vl_finish(const char* file, int line, const char*) { fail("calls $finish", file, line); }
void vl_stop(const char* file, int line, const char*) {
    fail("stops with $stop, $fatal, $error or an assertion", file, line);
}
void vl_fatal(const char* file, int line, const char*, const char* message) {
    fail(std::string("fails with `") + message + "`", file, line);
}

static thread_local uint32_t turns;
static inline void count_turn() {
    if (++turns >> 28) fail("hangs in a loop that never ends", nullptr, 0);
}
#define while(...) while (count_turn(), __VA_ARGS__)
#include "model.h"
#undef while

// Copies an element of a port. Both sides are little-endian.
template <int WIDTH, int TO, int FROM>
static inline void copy(void* to, const void* from) {
    auto* target = static_cast<unsigned char*>(to);
    auto* source = static_cast<const unsigned char*>(from);
    if ((WIDTH | TO | FROM) % 8 == 0) return (void)std::memcpy(target + TO / 8, source + FROM / 8, WIDTH / 8);
    for (int bit = 0; bit < WIDTH; bit++) {
        unsigned char& byte = target[(TO + bit) / 8];
        const int value = source[(FROM + bit) / 8] >> (FROM + bit) % 8 & 1;
        byte = (byte & ~(1 << (TO + bit) % 8)) | value << (TO + bit) % 8;
    }
}

struct Instance {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
    std::string failure;
    // One unit of time, in steps of its precision.
    uint64_t period = 1;

    // put(inputs) and get(outputs).
#include "ports.h"

    void eval(bool clock) {
        turns = 0;
        top->clk = clock;
        top->eval();
    }

    template <typename Work>
    const char* guard(Work work) try {
        Verilated::threadContextp(&context);
        work();
        return nullptr;
    } catch (const std::exception& error) {
        return (failure = error.what()).c_str();
    }
};

#pragma GCC visibility push(default)
extern "C" {

Instance* railcast_new() { return new Instance; }

void railcast_delete(Instance* own) {
    Verilated::threadContextp(&own->context);
    delete own;
}

// The others return why the module has failed, or null.
const char* railcast_finish(Instance* own) {
    return own->guard([&] { own->top->final(); });
}

const char* railcast_reset(Instance* own, const char* scope, const uint64_t* inputs, uint64_t* outputs) {
    return own->guard([&] {
        own->context.threads(1);
        own->context.commandArgs(1, &scope);
        own->top.reset(new Vtop(&own->context, scope));
        for (int unit = own->context.timeunit(); unit > own->context.timeprecision(); unit--) own->period *= 10;
        own->put(inputs);
        own->top->rst = 1;
        own->eval(false);
        own->eval(true);
        own->top->rst = 0;
        own->get(outputs);
    });
}

// `before` gets the outputs with the new inputs, and `after` those after the edge.
const char* railcast_clock(Instance* own, uint64_t cycle, const uint64_t* inputs, uint64_t* before, uint64_t* after) {
    return own->guard([&] {
        own->context.time(cycle * own->period);
        own->put(inputs);
        own->eval(false);
        own->get(before);
        own->eval(true);
        own->get(after);
    });
}
}
#pragma GCC visibility pop
