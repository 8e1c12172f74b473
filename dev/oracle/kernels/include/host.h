// The host's side of twin.h. host.cpp runs the kernels.
#pragma once

#define MEMBER
#define DEVICE static inline
#define SHARED static
#define GLOBAL
#define CONSTANT
#define ON_GPU(actual, model) (model)
#define GFX 0

extern u32 WAVE;

struct Thread;
bool add_kernel(const char *name, void (*body)(Thread &));
void barrier();
void record(u64 *out, u32 index, u64 value, u32 line, u32 tolerance);

#define ENTRY(name, body) static bool name##_added = add_kernel(#name, body);
