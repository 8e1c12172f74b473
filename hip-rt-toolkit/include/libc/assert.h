// The compiler has the function that reports a failure built in. NVRTC also has the macro.
#pragma once

#if defined(assert)
#elif defined(NDEBUG)
#define assert(...) static_cast<void>(0)
#else
#define assert(...) ((__VA_ARGS__) ? static_cast<void>(0) : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif
