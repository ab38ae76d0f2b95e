"""Fit a table as it is, with text and gaps; then explain the model, and save it.

The penguins are those of Gorman and the Palmer Station LTER; see data/README.md. The figures need
the `plot` extra.
"""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

import fuzzymeasure as fm

penguins = pd.read_csv(Path(__file__).parent / "data" / "penguins.csv").dropna(subset="body_mass_g")
X, y = penguins.drop(columns="body_mass_g"), penguins["body_mass_g"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

# Species, island and sex are text, and the sex of some birds is not known.
model = fm.ChoquetRegressorCV(directions={"flipper_length_mm": "increasing"})
model.fit(X_train, y_train)
print(f"R² on new rows: {model.score(X_test, y_test):.3f}\n")
print(model.summary())

bird = X_test.iloc[[0]]
print("\nOne bird against the average, in grams")
print(model.explain(bird, baseline=X_train).iloc[0].round().to_string())

fm.plot.effects(model, X_train).figure.savefig("effects.png")
fm.plot.explanation(model, bird, baseline=X_train).figure.savefig("explanation.png")

Path("model.json").write_text(model.to_json())
opened = fm.ChoquetRegressor.from_json(Path("model.json").read_text())
print(f"\nThe saved model predicts {opened.predict(bird)[0]:.0f} g for it")
