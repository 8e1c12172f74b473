// Runs every kernel on the host, with a coroutine for each thread of a block.
//
// usage: PROGRAM WAVE_SIZE < INPUTS > RESULTS
// For each kernel it writes a name of 64 bytes, a 64-bit count, and that many Records.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "twin.h"

u32 WAVE;

namespace {

struct Record {
    u64 value;
    u32 line, tolerance;
};

struct Kernel {
    char name[64];
    void (*body)(Thread &);
};

Kernel kernels[1024], *running;
u32 kernel_count, block, current, finished;
Inputs inputs[THREADS];
Record records[2048 * THREADS];
u64 record_count;
ucontext_t scheduler, contexts[BLOCK];
alignas(64) u8 stacks[BLOCK][1 << 18], work[WORK_BYTES];

void run_thread() {
    Thread t{inputs, nullptr, work, current, block};
    running->body(t);
    finished++;
}

void run_block() {
    memset(work, 0, sizeof work);
    for (u32 id = 0; id < BLOCK; id++) {
        getcontext(&contexts[id]);
        contexts[id].uc_stack = {stacks[id], 0, sizeof stacks[id]};
        contexts[id].uc_link = &scheduler;
        makecontext(&contexts[id], run_thread, 0);
    }
    // Each round takes every thread to its next barrier.
    for (finished = 0; finished == 0;)
        for (current = 0; current < BLOCK; current++) swapcontext(&scheduler, &contexts[current]);
    if (finished != BLOCK) abort();
}

} // namespace

bool add_kernel(const char *name, void (*body)(Thread &)) {
    strncpy(kernels[kernel_count].name, name, sizeof(Kernel::name) - 1);
    kernels[kernel_count++].body = body;
    return true;
}

void barrier() { swapcontext(&contexts[current], &scheduler); }

void record(u64 *, u32 index, u64 value, u32 line, u32 tolerance) {
    records[index] = {value, line, tolerance};
    if (index >= record_count) record_count = index + 1;
}

int main(int, char **arguments) {
    WAVE = atoi(arguments[1]);
    if (fread(inputs, sizeof inputs, 1, stdin) != 1) return 1;
    for (running = kernels; running < kernels + kernel_count; running++) {
        memset(records, 0, record_count * sizeof(Record));
        record_count = 0;
        for (block = 0; block < BLOCKS; block++) run_block();
        fwrite(running->name, sizeof running->name, 1, stdout);
        fwrite(&record_count, sizeof record_count, 1, stdout);
        fwrite(records, sizeof(Record), record_count, stdout);
    }
}
