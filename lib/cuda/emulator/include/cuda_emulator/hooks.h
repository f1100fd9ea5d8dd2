#pragma once

// CUDA code is compiled with -fsanitize=thread, so the compiler calls a hook before each access to
// memory. With -fsanitize=alignment,object-size it calls another for an access that does not fit
// its type or its variable. These aliases send the calls to the emulator, in access_hooks.cpp. They
// are local to the object file, so a program may still use the real sanitizers.

#define CTC_TEXT_OF(words) #words
#define CTC_SYMBOL(prefix, name) CTC_TEXT_OF(prefix) #name
#define CTC_ALIAS(name, target)                                                              \
  asm(".set " CTC_SYMBOL(__USER_LABEL_PREFIX__, name) ", " CTC_SYMBOL(__USER_LABEL_PREFIX__, \
                                                                      ctc_emulator_##target));
#define CTC_ALIAS_SIZE(bytes)                                         \
  CTC_ALIAS(__tsan_read##bytes, read##bytes)                          \
  CTC_ALIAS(__tsan_write##bytes, write##bytes)                        \
  CTC_ALIAS(__tsan_volatile_read##bytes, volatile_read##bytes)        \
  CTC_ALIAS(__tsan_volatile_write##bytes, volatile_write##bytes)      \
  CTC_ALIAS(__tsan_unaligned_read##bytes, loose_read##bytes)          \
  CTC_ALIAS(__tsan_unaligned_write##bytes, loose_write##bytes)        \
  CTC_ALIAS(__tsan_unaligned_volatile_read##bytes, loose_read##bytes) \
  CTC_ALIAS(__tsan_unaligned_volatile_write##bytes, loose_write##bytes)

CTC_ALIAS_SIZE(1)
CTC_ALIAS_SIZE(2)
CTC_ALIAS_SIZE(4)
CTC_ALIAS_SIZE(8)
CTC_ALIAS_SIZE(16)
CTC_ALIAS(__tsan_read_range, read_range)
CTC_ALIAS(__tsan_write_range, write_range)
CTC_ALIAS(__tsan_memcpy, memmove)
CTC_ALIAS(__tsan_memmove, memmove)
CTC_ALIAS(__tsan_memset, memset)
CTC_ALIAS(memcpy, memmove)
CTC_ALIAS(memmove, memmove)
CTC_ALIAS(memset, memset)
CTC_ALIAS(malloc, malloc)
CTC_ALIAS(__assert_fail, assert_fail)
CTC_ALIAS(__ubsan_handle_type_mismatch_v1, type_mismatch)
CTC_ALIAS(__tsan_init, nothing)
CTC_ALIAS(__tsan_func_entry, nothing)
CTC_ALIAS(__tsan_func_exit, nothing)
CTC_ALIAS(__tsan_vptr_update, nothing)
CTC_ALIAS(__tsan_vptr_read, nothing)
CTC_ALIAS(__tsan_atomic_thread_fence, nothing)
CTC_ALIAS(__tsan_atomic_signal_fence, nothing)

// The host's own atomics, as in std::shared_ptr, go through hooks too.
#define CTC_ALIAS_ATOMICS(bits)                                           \
  CTC_ALIAS(__tsan_atomic##bits##_load, load##bits)                       \
  CTC_ALIAS(__tsan_atomic##bits##_store, exchange##bits)                  \
  CTC_ALIAS(__tsan_atomic##bits##_exchange, exchange##bits)               \
  CTC_ALIAS(__tsan_atomic##bits##_fetch_add, add##bits)                   \
  CTC_ALIAS(__tsan_atomic##bits##_fetch_sub, subtract##bits)              \
  CTC_ALIAS(__tsan_atomic##bits##_compare_exchange_strong, swap_if##bits) \
  CTC_ALIAS(__tsan_atomic##bits##_compare_exchange_weak, swap_if##bits)

CTC_ALIAS_ATOMICS(8)
CTC_ALIAS_ATOMICS(32)
CTC_ALIAS_ATOMICS(64)
