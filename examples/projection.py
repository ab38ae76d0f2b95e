"""Turn an expert's table, which contradicts itself here and there, into a fuzzy measure."""

import pandas as pd

import fuzzymeasure as fm

# How good is a car that is perfect on these criteria, and worst on the others?
stated = {
    ("price",): 0.45,
    ("comfort",): 0.20,
    ("safety",): 0.60,
    ("price", "comfort"): 0.40,
    ("price", "safety"): 0.90,
    ("comfort", "safety"): 0.50,
    ("price", "comfort", "safety"): 1.0,
}
raw = fm.SetFunction.from_values(stated)
print("Where one more strength makes a car worse:")
print(raw.violations().to_string(index=False))

sure_of_safety = fm.SetFunction.from_values(dict.fromkeys(stated, 1) | {("safety",): 9})
results = {
    "L1": fm.project(raw, norm=1),
    "L2": fm.project(raw),
    "max": fm.project(raw, norm="inf"),
    "L2, sure of safety": fm.project(raw, weights=sure_of_safety),
    "L2, gains >= 0.05": fm.project(raw, constraints=fm.MarginalGains(low=0.05)),
    "L2, additive": fm.project(raw, k_additive=1),
}
table = pd.DataFrame({"stated": stated.values()}, index=[" + ".join(subset) for subset in stated])
for name, result in results.items():
    table[name] = [result.projected.value(subset) for subset in stated]
print("\nThe nearest measures:")
print(table.round(3).to_string())

print("\nHow far the classical repairs move the table, in L2:")
for method in ("lower_closure", "upper_closure", "closure_blend", "gpav", "block", "chain_pav"):
    print(f"  {method:<14} {fm.repair(raw, method).distance:.4f}")
print(f"  {'project':<14} {results['L2'].distance:.4f}")
