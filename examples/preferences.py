"""From a decision maker's statements to a ranking, and to the part of it that is certain."""

import pandas as pd

import fuzzymeasure as fm

# Invented marks out of 20; higher is better in every column.
cars = pd.DataFrame(
    {
        "price": [18, 10, 14, 8, 16, 12],
        "comfort": [9, 17, 13, 18, 12, 11],
        "safety": [10, 12, 14, 19, 8, 17],
    },
    index=["city", "saloon", "estate", "limousine", "coupé", "van"],
)
statements = {
    **fm.ranking_constraints(cars, ["estate", ["city", "saloon"]], margin=0.5 + fm.Margin()),
    "safety first": fm.Shapley("safety") >= fm.Shapley("price") + 0.05,
    "every criterion counts": fm.MarginalGains(low=0.05),
    "a bargain needs both": fm.Interaction("price", "comfort") >= 0.1,
    "price is half of it": fm.Shapley("price") >= 0.5,
}
problem = fm.Problem(k_additive=2, objective=-fm.Margin(), constraints=statements)

try:
    problem.solve()
except fm.InfeasibleError as error:
    print(f"1. The statements contradict each other.\n{error}\n")
del statements["price is half of it"]
problem = problem.replace(constraints=statements)

print("2. Without the last statement, many measures fit, and each rule selects its own.")
rules = {
    "maximum split": -fm.Margin(),
    "minimum variance": fm.Variance(),
    "maximum entropy": -fm.Entropy(),
}
scores = {
    name: problem.replace(objective=rule).solve().measure.choquet(cars)
    for name, rule in rules.items()
}
print(
    pd.DataFrame(scores, index=cars.index).sort_values("minimum variance", ascending=False).round(2)
)

print("\n3. Over all of them, each criterion's importance lies in a range,")
for name in problem.criteria:
    print("  {}: {:.2f} to {:.2f}".format(name, *problem.range(fm.Shapley(name))))

print("\n4. and these preferences hold whichever is chosen.")
necessary = fm.preference_relations(problem, cars).necessary
for name in necessary.sum(axis=1).sort_values(ascending=False, kind="stable").index:
    beaten = [other for other in cars.index if other != name and necessary.loc[name, other]]
    print(f"  {name} is at least as good as: {', '.join(beaten) or 'no other, for certain'}")
