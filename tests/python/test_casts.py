"""Casts, mixed dtypes, several outputs and coordinates in elementwise kernels."""

import casting
import pytest
import torch

FP8 = [torch.float8_e4m3fn, torch.float8_e5m2]
FLOATS = [*FP8, torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [getattr(torch, it) for it in "uint8 int8 int16 int32 uint32 int64 uint64".split()]
REALS = [torch.bool, *INTEGERS, *FLOATS]
EXACTLY = {"rtol": 0, "atol": 0, "equal_nan": True}


def every_pattern(dtype: torch.dtype) -> torch.Tensor:
    bits = {1: torch.uint8, 2: torch.int16}[dtype.itemsize]
    return torch.arange(256**dtype.itemsize).to(bits).view(dtype)


def samples(dtype: torch.dtype) -> torch.Tensor:
    """Gives every value of a small dtype, and otherwise random bits, ties and infinities."""
    if dtype == torch.bool:
        return torch.arange(9999) % 3 == 0
    if dtype.itemsize <= 2:
        return every_pattern(dtype).repeat(65536 // 256**dtype.itemsize)
    torch.manual_seed(0)
    noise = torch.randint(256, (20001 * dtype.itemsize,), dtype=torch.uint8).view(dtype)
    if not dtype.is_floating_point:
        return torch.cat([noise, torch.arange(70000).to(dtype)])
    ties = every_pattern(torch.float16).to(dtype)
    return torch.cat([noise, ties, ties * (1 + torch.finfo(dtype).eps), 1e6 + ties])


def rounded(exact: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Rounds an f64 once. PyTorch's own cast to a narrow float rounds twice, through f32."""
    if dtype.itemsize >= 4:
        return exact.to(dtype).double()
    limits = torch.finfo(dtype)
    spacing = torch.exp2(exact.abs().clamp(min=limits.tiny).frexp().exponent.double() - 1)
    nearest = torch.where(
        exact.isfinite(), (exact / (spacing * limits.eps)).round() * spacing * limits.eps, exact
    )
    if dtype in FP8:
        nearest = nearest.clamp(-limits.max, limits.max)
    return nearest.to(dtype).double()


def assert_is_cast(found: torch.Tensor, x: torch.Tensor) -> None:
    dtype, exact = found.dtype, x.double()
    if dtype == torch.bool:
        assert torch.equal(found, exact != 0)
    elif dtype in INTEGERS and x.dtype not in FLOATS:
        assert torch.equal(found, x.to(dtype))
    elif dtype in INTEGERS:
        limits = torch.iinfo(dtype)
        inside = (exact > limits.min) & (exact < limits.max)
        right = torch.where(inside, exact, 0).to(dtype).tolist()
        for at in (exact >= limits.max).nonzero().flatten().tolist():
            right[at] = limits.max
        for at in (exact <= limits.min).nonzero().flatten().tolist():
            right[at] = limits.min
        assert found.tolist() == right
    else:
        torch.testing.assert_close(found.double(), rounded(exact, dtype), **EXACTLY)
        assert torch.equal(
            found.double().signbit() | exact.isnan(), exact.signbit() | exact.isnan()
        )


@pytest.mark.parametrize("source", REALS, ids=str)
def test_every_cast_is_right_in_f64(source: torch.dtype) -> None:
    x = samples(source)
    on_gpu = x.cuda()
    for target in REALS:
        assert_is_cast(casting.cast(on_gpu, dtype=target).cpu(), x)
        assert_is_cast(casting.cast(on_gpu[1:2000:3], dtype=target).cpu(), x[1:2000:3])
        empty = casting.cast(on_gpu[:0].reshape(3, 0), dtype=target)
        assert (empty.shape, empty.dtype) == ((3, 0), target)


@pytest.mark.parametrize("target", [*FP8, torch.float16, torch.bfloat16], ids=str)
def test_a_cast_from_f32_has_pytorchs_bits_within_the_range(target: torch.dtype) -> None:
    x = samples(torch.float32).cuda()
    x = x[x.abs() <= torch.finfo(target).max]
    assert torch.equal(
        casting.cast(x, dtype=target).view(torch.uint8), x.to(target).view(torch.uint8)
    )


def test_complex_numbers_are_cast_part_by_part() -> None:
    x = torch.randn(999, dtype=torch.complex128, device="cuda")
    assert torch.equal(casting.cast(x, dtype=torch.complex64), x.to(torch.complex64))
    assert torch.equal(casting.cast(x.real, dtype=torch.complex64), x.real.to(torch.complex64))


def test_the_default_output_is_the_inputs_dtype_or_else_the_widest() -> None:
    x = torch.ones(3, device="cuda")
    assert casting.cast(x).dtype == torch.float32
    assert [it.dtype for it in casting.quantize(x, 2.0)] == [torch.float16, torch.bool]
    with pytest.raises(casting.Error, match="dtype=f32 wide=f32 out=i8 was not built"):
        casting.quantize(x, 2.0, dtype=torch.int8)
    with pytest.raises(casting.Error, match="dtype=f32 wide=f64 out=f16 was not built"):
        casting.quantize(x, x.double())


def test_an_f16_rms_norm_keeps_its_squares_in_f32() -> None:
    x = (3000 + 100 * torch.randn(37, 1000, device="cuda")).half()
    weight = torch.randn(1000, device="cuda").half()
    found = casting.normalize(x, casting.square(x).mean(-1, keepdim=True), weight)
    exact = torch.nn.functional.rms_norm(x.double(), (1000,), weight.double(), 1e-5)
    torch.testing.assert_close(found.double(), exact, rtol=2**-11 + 1e-6, atol=2**-25)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_a_scale_may_be_a_scalar_one_element_or_a_column(dtype: torch.dtype) -> None:
    x = (200 * torch.randn(300, 257, device="cuda")).to(dtype)
    wide = torch.promote_types(dtype, torch.float32)
    column = torch.rand(300, 1, device="cuda", dtype=wide)
    for scale in (0.1, column[0, 0], column):
        q, clipped = casting.quantize(x, scale, dtype=torch.float8_e4m3fn)
        scaled = x.to(wide) * scale
        assert_is_cast(q.cpu(), scaled.cpu())
        assert torch.equal(clipped, scaled.abs() > 448)


def test_a_missing_output_takes_the_shape_of_the_given_one() -> None:
    clipped = torch.empty(5, 4, dtype=torch.bool, device="cuda").T
    q, same = casting.quantize(torch.arange(5.0, device="cuda"), 200, clipped=clipped)
    assert same is clipped
    assert q.tolist() == [[0, 200, 400, 600, 800]] * 4
    assert clipped.tolist() == [[False, False, False, True, True]] * 4


def test_eight_inputs_update_two_of_themselves_in_place() -> None:
    weight, velocity, gradient = torch.randint(-99, 99, (3, 100003), device="cuda").float()
    frozen = gradient > 50
    v = 0.5 * velocity.double() + gradient + 0.25 * weight
    w = torch.where(frozen, weight, weight - 0.125 * v * 3)
    operands = (weight, velocity, gradient.bfloat16(), frozen, 0.125, 0.25, 0.5, 3)
    *_, copy = casting.momentum(*operands, new_weight=weight, new_velocity=velocity)
    torch.testing.assert_close(
        (weight, velocity, copy), (w.float(), v.float(), w.bfloat16()), **EXACTLY
    )


def test_coordinates_count_along_the_shape_whatever_the_strides() -> None:
    x = torch.randn(3, 130, 77, device="cuda")
    for view in (x, x.mT, x[:, 1::2], x[0, :1].expand(5, 77)):
        allowed = torch.ones(view.shape[-2:], dtype=torch.bool, device="cuda").tril()
        right = view.masked_fill(~allowed, -torch.inf)
        assert torch.equal(casting.causal(view), right)
        assert torch.equal(casting.causal(view, out=torch.empty_like(view.mT).mT), right)
    with pytest.raises(casting.Error, match="`index` is -2"):
        casting.causal(x[0, 0])


@pytest.mark.huge
def test_offsets_and_coordinates_pass_2_to_the_32() -> None:
    length = 251 * 17111500
    assert length > 2**32
    x = casting.position(torch.zeros(1, dtype=torch.uint8, device="cuda").expand(length))
    period = torch.arange(251, device="cuda")
    for rows in x.view(-1, 251).split(1 << 22):
        assert bool((rows == period.byte()).all())
    for rows in casting.cast(x, dtype=torch.bfloat16).view(-1, 251).split(1 << 22):
        assert bool((rows == period.bfloat16()).all())
