"""Small Triton kernels, right and wrong, for triton_test.py.

A comment that starts with "expect" gives a kernel's verdict, on each line that the verdict names.
A kernel with no such comment must pass. `ctc_loss` launches kernel number T - 2, and then gives
PyTorch's loss.
"""

import os

import torch

os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl
from triton.language.extra import libdevice

LAUNCHES = []


def launched(*grid, then=None, **arguments):
    """Each of `arguments` is a function that makes one, from the usual tensors."""

    def register(function):
        kernel = triton.jit(function)

        def launch():
            usual = {"x": torch.arange(1.0, 9), "y": torch.zeros(8), "out": torch.zeros(32)}
            usual["flag"] = torch.zeros(4, dtype=torch.int32)
            given = {**usual, **{name: make(**usual) for name, make in arguments.items()}}
            kernel[grid or (1,)](**{name: given[name] for name in kernel.arg_names})
            assert then is None or then(**usual), usual

        LAUNCHES.append(launch)
        return kernel

    return register


def ctc_loss(log_probs, *rest, **options):
    LAUNCHES[len(log_probs) - 2]()
    return torch.nn.functional.ctc_loss(log_probs, *rest, **options)


@triton.jit
def load_ninth(pointer):
    return tl.load(pointer + 8)  # expect out of bounds, for in_a_helper


# Bounds.


@launched(then=lambda out, **_: out[:9].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, -1])
def masked(x, out):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(x + i, mask=i < 8, other=-1))


@launched(then=lambda out, **_: out[0].isnan() and out[1:8].tolist() == [1, 2, 3, 4, 5, 6, 7])
def before_the_start(x, out):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.load(x + i - 1))  # expect out of bounds


@launched(then=lambda y, **_: y.tolist() == [1] * 8)
def store_far_past_the_end(y):
    tl.store(y + tl.arange(0, 2**16), 1.0)  # expect out of bounds


@launched()
def wild_atomics(y, flag):
    tl.atomic_add(y + 2**40, 1.0)  # expect out of bounds
    tl.atomic_cas(flag - 2**58, 0, 1)  # expect out of bounds


@launched(gap=lambda x, y, **_: (y.data_ptr() - x.data_ptr()) // 4, then=lambda y, **_: y[0] == 0)
def into_another_argument(x, y, gap):
    tl.store(x + gap, 1.0)  # expect out of bounds


@launched(x=lambda **_: torch.empty(0))
def empty_tensor(x):
    tl.load(x)  # expect out of bounds


@launched()
def in_a_helper(x):
    load_ninth(x)


@launched(x=lambda x, **_: x[2::2], then=lambda out, **_: out[:4].tolist() == [1, 3, 5, 7])
def padding_before_a_strided_view(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + 2 * (i - 1)))


@launched(x=lambda x, **_: x[:1].clone().expand(8))
def expanded_taken_for_packed(x):
    tl.load(x + tl.arange(0, 8))  # expect out of bounds


@launched(then=lambda out, **_: out[:4].tolist() == [1, 0, 3, 0])
def pointers_from_two_tensors(x, y, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(tl.where(i % 2 == 0, x + i, y + i)))


@launched()
def wider_than_what_is_left(x):
    tl.load((x + 6).to(tl.pointer_type(tl.float64)))
    tl.load((x + 7).to(tl.pointer_type(tl.float64)))  # expect out of bounds


@launched(table=lambda x, **_: torch.tensor([x.data_ptr(), 8]), then=lambda y, **_: y[0] == 2)
def table_of_pointers(table, y):
    tl.store(y, tl.load(tl.load(table).to(tl.pointer_type(tl.float32)) + 1))
    tl.load(tl.load(table + 1).to(tl.pointer_type(tl.float32)))  # expect out of bounds


@launched()
def descriptors(x):
    tl.make_tensor_descriptor(x, [8], [1], [16]).load([0])
    tl.make_tensor_descriptor(x, [12], [1], [16]).load([0])  # expect out of bounds


# Races between programs.


@launched(2, 2)
def each_has_its_own_row(x, out):
    i = tl.arange(0, 8)
    tl.store(out + 16 * tl.program_id(0) + 8 * tl.program_id(1) + i, tl.load(x + i))


@launched(1, 2)
def different_values(y):
    tl.store(y, tl.program_id(1))  # expect race


@launched(3)
def same_value_and_read_back(x, y, out):
    tl.store(y, tl.load(x))
    tl.store(out + tl.program_id(0), tl.load(y))


@launched(2)
def sum_with_no_atomic(y):
    total = tl.load(y)  # expect race
    tl.store(y, total + 0.0)  # expect race


@launched(2)
def reads_an_earlier_program(y, out):
    n = tl.program_id(0)
    tl.store(y + n + 1, 1.0)  # expect race
    tl.store(out + n, tl.load(y + n))  # expect race


@launched(2)
def reads_a_later_program(y, out):
    n = tl.program_id(0)
    tl.store(y + n, 1.0)  # expect race
    tl.store(out + n, tl.minimum(tl.load(y + n + 1), 0.0))  # expect race


@launched(2)
def drops_what_it_reads_of_another(y, out):
    n, i = tl.program_id(0), tl.arange(0, 2)
    tl.store(y + 1 + 2 * n + i, 1.0)
    tl.debug_barrier()
    tl.store(out + 2 * n + i, tl.where(i > 0, tl.load(y + 2 * n + i), 0.0))


@launched(2, z=lambda y, **_: y[1:])
def views_that_overlap(y, z):
    if tl.program_id(0) == 0:
        tl.store(y + 1, 1.0)  # expect race
    else:
        tl.store(z, 2.0)  # expect race


@launched(4)
def bytes_of_one_word(flag):
    tl.load(flag + 1)
    tl.store(flag.to(tl.pointer_type(tl.int8)) + tl.program_id(0), tl.program_id(0))


@launched(3, then=lambda y, **_: y[:2].tolist() == [30, 78])
def atomic_sums(x, y):
    i = tl.arange(0, 8)
    tl.atomic_add(y + i // 4, tl.load(x + i))
    tl.atomic_max(y + 2, tl.sum(tl.load(x + i)), sem="relaxed")


@launched(2)
def atomics_of_too_narrow_a_scope(y):
    tl.atomic_add(y, 1.0, scope="cta")  # expect race


@launched(2)
def first_program_zeroes_the_sum(y):
    if tl.program_id(0) == 0:
        tl.store(y, 0.0)  # expect race
    tl.atomic_add(y, 1.0)  # expect race


@launched(2)
def sums_order_nothing(y, out):
    tl.atomic_add(y, 1.0)
    tl.store(out, tl.program_id(0))  # expect race
    tl.atomic_add(y, 1.0)


@launched(3, then=lambda y, **_: y.tolist() == [3] * 8)
def lock(y, flag):
    i = tl.arange(0, 8)
    while tl.atomic_cas(flag, 0, 1) == 1:
        pass
    tl.store(y + i, tl.load(y + i) + 1)
    tl.atomic_xchg(flag, 0)


@launched(3)
def store_after_the_unlock(y, flag):
    while tl.atomic_cas(flag, 0, 1) == 1:
        pass
    tl.atomic_xchg(flag, 0)
    tl.store(y, tl.program_id(0))  # expect race


@launched(4, then=lambda out, **_: out[0] == 4)
def last_to_arrive_sums(y, out, flag):
    tl.store(y + tl.program_id(0), 1.0)
    if tl.atomic_add(flag, 1) == 3:
        tl.store(out, tl.sum(tl.load(y + tl.arange(0, 4))))
        tl.store(flag, 0)


@launched(4)
def last_to_arrive_is_relaxed(y, out, flag):
    tl.store(y + tl.program_id(0), 1.0)  # expect race
    if tl.atomic_add(flag, 1, sem="relaxed") == 3:
        tl.store(out, tl.load(y))  # expect race
        tl.store(flag, 0)


@launched(3, then=lambda out, **_: out[0] == 5)
def release_is_passed_on(y, out, flag):
    if tl.program_id(0) == 0:
        tl.store(y, 5.0)
        tl.atomic_store(flag, 1)
    elif tl.program_id(0) == 1:
        tl.atomic_poll(flag, 1)
        tl.atomic_xchg(flag + 1, 1, sem="release")
    else:
        while tl.load(flag + 1, volatile=True) == 0:
            pass
        tl.atomic_load(flag + 1)
        tl.store(out, tl.load(y))


# Barriers.


@launched()
def shifted_row(x, out):
    i = tl.arange(0, 8)
    row = tl.load(x + i)
    for t in range(3):
        tl.store(out + 8 * t + i, row)  # expect barrier after
        row += tl.load(out + 8 * t + i - 1, mask=i >= 1, other=0.0)
        row += tl.load(out + 8 * t + i - 2, mask=i >= 2, other=0.0)


@launched()
def shifted_row_with_a_barrier(x, out):
    i = tl.arange(0, 8)
    row = tl.load(x + i)
    for t in range(3):
        tl.store(out + 8 * t + i, row)
        tl.debug_barrier()
        row += tl.load(out + 8 * t + i - 1, mask=i >= 1, other=0.0)


@launched()
def one_row_in_place_needs_two_barriers(y):
    i = tl.arange(0, 8)
    for _ in range(2):
        row = tl.load(y + i - 1, mask=i >= 1, other=1.0)
        tl.store(y + i, row)  # expect barrier before
        tl.debug_barrier()


@launched()
def two_rows_in_turn_need_one_barrier(out):
    i = tl.arange(0, 8)
    for t in range(3):
        row = tl.load(out + t % 2 * 8 + i - 1, mask=i >= 1, other=1.0)
        tl.store(out + (t + 1) % 2 * 8 + i, row)  # expect barrier after


@launched()
def each_element_reads_its_own(y, out):
    i = tl.arange(0, 8)
    tl.store(y + i, tl.load(y + i) + 1)
    tl.store(out + i[:, None], tl.load(y + i[:, None]))


@launched()
def reduction_is_no_barrier(x, y, out):
    i = tl.arange(0, 8)
    tl.store(y + i, tl.load(x + i))  # expect barrier after
    top = tl.max(tl.load(x + i))
    tl.store(out, tl.load(y + 7) - top)


@launched()
def overwrites_what_it_has_reduced(x):
    tl.store(x + 3, tl.sum(tl.load(x + tl.arange(0, 8))))


@launched()
def scalars_alone(y):
    for t in range(2, 6):
        total = tl.load(y + t - 1) + 1
        tl.store(y + t, total + tl.load(y + t - 2))


@launched()
def scalar_read_back_for_a_block(x, y, out):
    i = tl.arange(0, 8)
    tl.store(y, tl.sum(tl.load(x + i)))  # expect barrier after
    tl.store(out + i, tl.load(x + i) / tl.load(y))


@launched()
def fills_a_row_and_sets_its_start(y):
    tl.store(y + tl.arange(0, 8), -1.0)  # expect barrier after
    tl.store(y + 1, 0.0)


@launched()
def scatter_of_repeated_labels(x, y):
    i = tl.arange(0, 8)
    tl.store(y + i // 2, tl.load(x + i))  # expect race within


@launched()
def scatter_that_is_then_put_right(x, y):
    i = tl.arange(0, 8)
    tl.store(y + tl.where(i % 2 == 0, 0, i), tl.load(x + i))
    tl.debug_barrier()
    tl.store(y, 16.0)


@launched()
def every_element_stores_one_value(y, out):
    i = tl.arange(0, 8)
    tl.store(y + 0 * i, 2.0)
    tl.store(out + i, tl.load(y + 0 * i))


@launched()
def some_elements_store_one_value(y, out):
    i = tl.arange(0, 8)
    tl.store(y + 0 * i, 2.0, mask=i < 2)  # expect barrier after
    tl.store(out + i, tl.load(y + 0 * i))


@launched()
def zeroes_and_then_adds(y):
    i = tl.arange(0, 8)
    tl.store(y + i, 0.0)  # expect barrier after
    tl.atomic_add(y + i // 2, 1.0, sem="relaxed")


@launched()
def atomics_bring_their_barriers(y, out):
    i = tl.arange(0, 8)
    tl.store(y + i, 0.0)
    tl.atomic_add(y + i // 2, 1.0)
    tl.store(out + i, tl.load(y + i))


@launched()
def labels_read_back_shifted(flag, out):
    i = tl.arange(0, 4)
    tl.store(flag + i, 3)  # expect barrier after
    tl.store(out + i, tl.load(flag + (i + 1) % 4) == tl.load(flag + (i + 2) % 4))


# Errors.


@launched(then=lambda y, **_: y[:3].tolist() == [1, 1, 0])
def scalar_comparison_in_a_mask(x, y, flag):
    i = tl.arange(0, 8)
    tl.store(y + i, 1.0, mask=(i < 2) & (tl.load(flag) == 0) & (tl.load(x) > 0))


@launched()
def counter_of_a_loop(y):
    for t in range(2):
        tl.store(y + t.to(tl.int64), 1.0)  # expect skipped


@launched()
def from_libdevice(x, y):
    tl.store(y, libdevice.log1p(tl.load(x)))  # expect skipped


@launched(x=lambda x, **_: x.bfloat16())
def arithmetic_in_bfloat16(x):
    tl.store(x, tl.load(x) * tl.load(x + 1))  # expect skipped


@launched(2)
def waits_for_a_later_program(flag):
    tl.atomic_add(flag, 1)
    while tl.atomic_add(flag, 0) < 2:  # expect skipped
        pass


@launched()
def would_not_compile(y):
    tl.store(y + tl.arange(0, 3), 1.0)  # expect rejects-valid


@launched()
def fails_its_own_assertion():
    tl.static_assert(False, "too long")  # expect rejects-valid
