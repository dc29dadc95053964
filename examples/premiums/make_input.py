"""Stands in for the partner: writes premiums.dat.gz, in which one premium is due on 31 February."""

import gzip
import random

dice = random.Random(1)
records, total = [], 0
for policy in range(1, 3001):
    branch = dice.choice(["EAST", "NRTH", "WEST"])
    due = "20270231" if policy == 1234 else f"2027{dice.randint(1, 12):02}{dice.randint(1, 28):02}"
    cents = dice.randint(-5_000, 90_000)
    records.append(f"D{branch}{policy:08}{due}{cents:09}\n")
    total += cents

with gzip.open("premiums.dat.gz", "wt") as file:
    file.writelines(["H20261231\n", *records, f"T{len(records):07}{total:013}\n"])
print(f"premiums.dat.gz has {len(records)} premiums")
