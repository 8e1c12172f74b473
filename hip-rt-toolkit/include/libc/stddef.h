// Sizes and offsets.
#pragma once

using size_t = decltype(sizeof 0);
using ptrdiff_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));
namespace std {
using ::ptrdiff_t;
using ::size_t;
using nullptr_t = decltype(nullptr);
}

#ifndef NULL
#define NULL 0
#endif
#if defined(offsetof)
#elif defined(__clang__)
#define offsetof __builtin_offsetof
#else
#define offsetof(type, member) size_t(__INTADDR__(&((type*)0)->member))
#endif
