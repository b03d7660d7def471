// Marks memory as inaccessible for AddressSanitizer. In any other build the macros do nothing.
#pragma once

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, byte_count)
#define ASAN_UNPOISON_MEMORY_REGION(address, byte_count)
#endif
