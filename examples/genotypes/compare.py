"""Compares every pair of 4,096 simulated people at 100,003 genetic markers.

kernsmith build examples/genotypes/genotypes.yaml -o out
PYTHONPATH=out/python python3 examples/genotypes/compare.py
"""

import genotypes
import torch

PEOPLE, MARKERS = 4096, 100_003


def simulate() -> torch.Tensor:
    """The copies of each marker's rarer allele: 0, 1 or 2. Persons 17 and 4000 are twins."""
    torch.manual_seed(0)
    frequency = 0.05 + 0.45 * torch.rand(MARKERS, device="cuda")
    first, second = (torch.rand(PEOPLE, MARKERS, device="cuda") < frequency for _ in range(2))
    copies = first.to(torch.int8) + second
    copies[4000] = copies[17]
    copies[4000, :50] = 2  # misread markers
    return copies


def main() -> None:
    copies = simulate()
    # With the bits "at least one" and "two", genotypes differ in as many bits as in copies.
    bits = genotypes.compare_pack(torch.cat([copies >= 1, copies == 2], 1), "b1")
    distances = genotypes.compare(bits, bits.T, op="xor")
    carriers = genotypes.compare_pack(copies >= 1, "b1")
    shared = genotypes.compare(carriers, carriers.T, op="and")

    assert torch.equal(distances[17], (copies - copies[17]).abs().sum(1, dtype=torch.int32))
    one, other = divmod(int(distances.fill_diagonal_(2 * MARKERS).argmin()), PEOPLE)
    print(f"The closest pair: {one} and {other}, who differ in {distances[one, other]} copies.")
    print(f"Both carry the rarer allele at {shared[one, other]} markers.")


if __name__ == "__main__":
    main()
