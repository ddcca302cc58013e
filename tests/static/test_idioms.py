"""Idioms of public code that need a file, a missing module or a framework, so that the oracle cannot run them."""

from pathlib import Path

import pytest

from leakguard.static.analysis import analyse
from leakguard.static.sources import Source

PRELUDE = """
import keras, numpy as np, pandas as pd, torch, xgboost, leakguard as lg
from keras import layers
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from elsewhere import prepare, Encoder

df = pd.read_csv("load.csv", parse_dates=["time"], index_col="time")
table = pd.read_csv("houses.csv")
net = keras.Sequential([layers.LSTM(8), layers.Dense(1)])

def windows(s, n=24):
    return np.array([s[i : i + n] for i in range(len(s) - n)]), np.array([s[i + n] for i in range(len(s) - n)])

def scored(x, y):
    cut = int(len(x) * 0.8)
    return Ridge().fit(x[:cut], y[:cut]).score(x[cut:], y[cut:])
"""
# Each is the rule that fires, or else the first training call's verdict, and the code.
IDIOMS = {
    "a copy joined on a raised key is a lag": """clean
df["day"] = range(len(df))
old = df[["day", "load"]].rename(columns={"load": "other"})
old["day"] += 1
both = df.merge(old, on="day")
scored(both[["other"]], both["load"])""",
    "a copy joined on a lowered key is a lead": """future-feature
df["day"] = range(len(df))
new = df[["day", "load"]].rename(columns={"load": "other"})
new["day"] = new["day"] - 1
both = df.merge(new, on="day")
scored(both[["other"]], both["load"])""",
    "describe is a statistic": """fit-before-split
stats = df.describe().transpose()
scored(*windows(((df - stats["mean"]) / stats["std"])["load"].values))""",
    "weeks flatten into days": """clean
days = df.values
weeks = np.array(np.split(days, len(days) / 7))
net.fit(*windows(weeks.reshape((weeks.shape[0] * weeks.shape[1], weeks.shape[2]))[:, 0]))""",
    "a number is no autoencoder": """window-overlap
s = df[["load"]].values
net.fit(s.reshape(len(s), 1, 1), s)""",
    "validation rows cut like the training rows": """train-test-overlap
s = df["load"].values
train = s[:2500]
valid = s[:2500]
net.fit(*windows(train), validation_data=windows(valid))""",
    "validation on the training arrays is a training score": """clean
x, y = windows(df["load"].values[:2500])
net.fit(x, y, validation_data=(x, y))""",
    "an experiment on other data is no test set": """test-in-training
scored(table[["rooms"]], table["price"])
x, y = windows(df["load"].values)
model = xgboost.XGBRegressor(early_stopping_rounds=5).fit(x[:900], y[:900], eval_set=[(x[900:], y[900:])])
model.score(x[900:], y[900:])""",
    "a column mixed into a date is no date": """target-feature
df["mean"] = df["load"].rolling(3).mean()
Ridge().fit(df[["mean"]], df["load"])
(df["stamp"] + df["load"]).dt.hour""",
    "a model's own predictions are no statistic": """clean
x, y = windows(df["load"].values)
model = Ridge().fit(x[:900], y[:900])
model.score(x[900:] + model.predict(x[900:])[:, None], y[900:])""",
    "mini-batches are no windows": """not-temporal
train, test = train_test_split(table)
x, y, model = torch.tensor(train[["a", "b"]].values), torch.tensor(train["c"].values), torch.nn.Linear(2, 1)
for i in range(0, len(x), 32):
    torch.nn.MSELoss()(model(x[i : i + 32]), y[i : i + 32]).backward()
torch.nn.MSELoss()(model(torch.tensor(test[["a", "b"]].values)), torch.tensor(test["c"].values))""",
    "images are no windows": """unknown
rows = table.values
np.random.shuffle(rows)
net.fit(rows[:, 1:].reshape(-1, 28, 28), rows[:, 0], validation_split=0.3)""",
    "a folder of images": """not-temporal
net.fit(keras.preprocessing.image.ImageDataGenerator().flow_from_directory("cats"))""",
    "a running total of categories orders nothing": """not-temporal
table.groupby("town")["price"].sum().cumsum()
a, b, c, d = train_test_split(table[["rooms"]], table["price"])
Ridge().fit(a, c).score(b, d)""",
    "another file's column names": """unknown
names = [name for name in table.columns if name != "id"]
Ridge().fit(df[names], df["load"])""",
    "an unknown transformer may drop the label": """unknown
Ridge().fit(Encoder().fit_transform(df), df["load"])""",
    "a test of the rank takes the likely side": """clean
rows = df.values
Ridge().fit(rows[:, 1:], rows[:, 0] if rows.ndim == 2 else rows)""",
    "a typed-in series": """clean
s, x, y = [110, 125, 133, 146, 158, 172, 187, 196, 210], [], []
for i in range(len(s) - 3):
    end = i + 3
    x.append(s[i:end])
    y.append(s[end])
net.fit(np.array(x), np.array(y))""",
    "a saved file keeps its rows": """future-feature
df["next"] = df["load"].shift(-1)
df.to_csv("features.csv")
again = pd.read_csv("features.csv")
Ridge().fit(again[["next"]], again["load"])""",
    "a score of the training file is no test": """clean
rows, other = StandardScaler().fit_transform(df[["load"]]), pd.read_csv("test.csv")
x, y = windows(rows)
net.fit(x, y, validation_split=0.1)
net.evaluate(x, y)
net.evaluate(*windows(other[["load"]].values))""",
    "dates that are parsed one by one": """shuffled-split
from datetime import datetime
table["day"] = table["sold"].apply(lambda text: datetime.strptime(text, "%Y-%m-%d").weekday())
a, b, c, d = train_test_split(table[["day"]], table["price"])
Ridge().fit(a, c).score(b, d)""",
    "blocks added to an empty frame": """two-sided-filter
whole = pd.DataFrame()
for i in range(len(df) // 1000):
    block = df.iloc[i * 1000 : (i + 1) * 1000]
    whole = pd.concat([whole, block.rolling(5, center=True).mean()])
Ridge().fit(whole[["temp"]], df["load"])""",
    "the year of a sale orders nothing": """not-temporal
table["year"] = pd.to_datetime(table["sold"]).dt.year
a, b, c, d = train_test_split(table[["year", "rooms"]], table["price"])
Ridge().fit(a, c).score(b, d)""",
    "a forward fill leaves the warm-up to be filled backward": """backward-fill
df["mean"] = df["load"].shift(1).rolling(24).mean()
df = df.ffill().bfill()
Ridge().fit(df[["mean"]], df["load"])""",
    "a column that is named was not dropped": """target-feature
df = df.drop(columns=prepare())
Ridge().fit(df["load"].rolling(3).mean().to_frame(), df["load"])""",
    "the index is dropped by its old name": """clean
days = df[["load"]].groupby("time").sum().reset_index()
days["lag"] = days["load"].shift(1)
rows = days.drop(columns=["time"]).values
Ridge().fit(rows[:, 1:], rows[:, 0])""",
    "a TensorFlow 1 graph": """unknown
import tensorflow as tf
step = tf.train.AdamOptimizer().minimize(prepare(df))""",
    "rows written back keep their columns": """clean
some = df[df["kind"] == 1]
some["temp"] = some["temp"].fillna(0)
some["load"] = some["load"].fillna(0)
df[df["kind"] == 1] = some
Ridge().fit(df[["temp"]], df["load"])""",
    "a fitted power is a statistic": """fit-before-split
from scipy.stats import boxcox
scored(*windows(boxcox(df["load"].values, boxcox(df["load"].values)[1])))""",
    "a study of the test rows": """test-in-training
import optuna
x, y = windows(df["load"].values)
optuna.create_study().optimize(lambda trial: scored(x, y))""",
    "a study of validation rows": """clean
import optuna
x, y = windows(df["load"].values)
cut = int(len(x) * 0.8)
optuna.create_study().optimize(lambda trial: scored(x[:cut], y[:cut]))
scored(x, y)""",
    "a tuner on the test rows": """test-in-training
import keras_tuner
x, y = windows(df["load"].values)
tuner = keras_tuner.RandomSearch(lambda hp: net, objective="val_loss")
tuner.search(x[:900], y[:900], validation_data=(x[900:], y[900:]))
tuner.get_best_models()[0].evaluate(x[900:], y[900:])""",
    "the rows that are not in the test": """clean
from sklearn.model_selection import GridSearchCV
df["hour"] = df.index.hour
test = df.tail(900)
train = df[~df.index.isin(test.index)].tail(2000)
GridSearchCV(Ridge(), {}).fit(train[["hour"]], train["load"]).score(test[["hour"]], test["load"])""",
    "the number of a block is no bar": """clean
df["block"] = df.groupby(df.index // 4000)["load"].agg(["ngroup"]).values
Ridge().fit(df[["block"]], df["load"])""",
    "a forecast past the end is no test": """test-in-training
x, y = windows(df["load"].values)
model = xgboost.XGBRegressor(early_stopping_rounds=5).fit(x[:900], y[:900], eval_set=[(x[900:], y[900:])])
model.score(x[900:], y[900:])
df["hour"] = df.index.hour
ahead = pd.concat([df, pd.DataFrame(index=pd.date_range("2030", "2031"))])
Ridge().fit(df[["hour"]], df["load"]).predict(ahead[["hour"]])""",
    "a forecast that is fed back covers the test": """test-in-training
cut = int(len(df) * 0.8)
train, test = df["load"].values[:cut], df["load"].values[cut:]
net.fit(*windows(train), validation_data=windows(test), callbacks=[keras.callbacks.EarlyStopping()])
last = train[-24:].reshape(1, 24)
for _ in range(len(test)):
    last = np.append(last[:, 1:], net.predict(last), axis=1)""",
    "a cut that a loop searched for": """fit-before-split
x, y = windows((df["load"] / df["load"].max()).values)
for i, late in enumerate(df["late"].values):
    if late:
        break
Ridge().fit(x[:i], y[:i]).score(x[i:], y[i:])""",
    "a column written through loc": """fit-before-split
df["load"].loc[df["holiday"] == 1] = df["load"].mean()
scored(*windows(df["load"].values))""",
    "a window as a dict": """unknown
rows = [pd.DataFrame([{f"c{i}": v for i, v in enumerate(df["load"].values[t - 9 : t])}]) for t in range(9, len(df))]
net.fit(pd.concat(rows), df["load"].shift(-1))""",
    "tidied column names": """target-feature
df["range"] = np.maximum.reduce([df["load"].diff(), df["temp"].diff()])
df.columns = ["_".join(filter(None, name)) for name in df.columns]
Ridge().fit(df[["range"]], df["load"])""",
    "a backtest by season": """fit-before-split
df["target"] = df["load"].shift(-1)
names = df.columns[~df.columns.isin(prepare())]
df[names] = StandardScaler().fit_transform(df[names])
for season in sorted(df["season"].unique())[2:]:
    train, test = df[df["season"] < season], df[df["season"] == season]
    Ridge().fit(train[["temp"]], train["target"]).score(test[["temp"]], test["target"])""",
    "a filter reaches through a missing helper": """two-sided-filter
from scipy.signal import filtfilt
x, y = prepare(filtfilt([1], [1], df["load"].values))
net.fit(x, y)""",
    "a row of a wide table is a series": """fit-before-split
scored(*windows(StandardScaler().fit_transform(table.iloc[3].values.reshape(-1, 1))))""",
    "one-hot characters": """clean
text, codes = open("book.txt").read(), prepare()
starts = range(len(text) - 40)
parts, following = [text[i : i + 40] for i in starts], [text[i + 40] for i in starts]
x, y = np.zeros((len(parts), 40, 99)), np.zeros((len(parts), 99))
for i, part in enumerate(parts):
    for t, letter in enumerate(part):
        x[i, t, codes[letter]] = 1
    y[i, codes[following[i]]] = 1
net.fit(x, y)""",
    "steps that are laid in columns": """unknown
x, y = (pd.concat([df[["load"]].shift(-t) for t in range(end - 3, end)], axis=1).values for end in (0, 1))
keras.Sequential([layers.LSTM(1, return_sequences=True)]).fit(x.reshape(prepare()), y.reshape(prepare()))""",
    "a missing helper may change a frame": """unknown
prepare(df)
Ridge().fit(df.drop(columns="load"), df["load"])""",
    "a missing plot changes nothing": """clean
from elsewhere import plot_series
plot_series(df)
Ridge().fit(df.drop(columns="load"), df["load"])""",
    "an update from later rows": """backward-fill
df.update(df.bfill())
net.fit(*windows(df["load"].values))""",
    "an earlier date looked up in a dict": """clean
df["lag"] = (df.index - pd.Timedelta("364 days")).map(df["load"].to_dict())
Ridge().fit(df[["lag"]], df["load"])""",
    "a later date looked up in a dict": """future-feature
df["lead"] = (df.index + pd.Timedelta("364 days")).map(df["load"].to_dict())
Ridge().fit(df[["lead"]], df["load"])""",
    "a year on both sides of a split": """train-test-overlap
df["year"], df["hour"] = df.index.year, df.index.hour
train, test = df[df["year"] <= 2018], df[df["year"] >= 2018]
Ridge().fit(train[["hour"]], train["load"]).score(test[["hour"]], test["load"])""",
    "a split between two years": """clean
df["year"], df["hour"] = df.index.year, df.index.hour
train, test = df[df["year"] <= 2018], df[df["year"] >= 2019]
Ridge().fit(train[["hour"]], train["load"]).score(test[["hour"]], test["load"])""",
    "the windows of a rolling object": """window-overlap
net.fit(np.array([w.values for w in df["load"].rolling(24)]), df["load"].values[23:])""",
    "a dated table is still a plain one": """not-temporal
sales = pd.read_csv("sales.csv", parse_dates=["sold"])
scored(StandardScaler().fit_transform(sales[["rooms"]]), sales["price"])""",
    "a count of rows is no label": """clean
rows = pd.read_csv("rows.csv", parse_dates=["time"])
rows["lag"] = rows["load"].shift(1)
cut = len(rows[rows["time"] < pd.Timestamp("2017-01-01")])
Ridge().fit(rows[:cut][["lag"]], rows[:cut]["load"]).score(rows[cut:][["lag"]], rows[cut:]["load"])""",
    "a date is a label": """train-test-overlap
df["lag"], cut = df["load"].shift(1), pd.Timestamp("2017-01-01")
Ridge().fit(df[:cut][["lag"]], df[:cut]["load"]).score(df[cut:][["lag"]], df[cut:]["load"])""",
    "a flag of a cleaned label": """target-feature
df["goal"] = df["load"].fillna(0)
df["flag"] = df["goal"].abs() > 3
Ridge().fit(df[["flag"]], df["goal"])""",
    "a forecast that is fed back is no test": """test-in-training
x, y = windows(df["load"].values)
cut = int(len(x) * 0.8)
net.fit(x[:cut], y[:cut], validation_data=(x[cut:], y[cut:]), callbacks=[keras.callbacks.EarlyStopping()])
net.evaluate(x[cut:], y[cut:])
for step in range(10):
    net.predict(x[-1:])""",
    "a model is trained again on its test rows": """train-test-overlap
x, y = windows(df["load"].values)
cut = int(len(x) * 0.8)
net.fit(x[:cut], y[:cut])
net.fit(x[cut:], y[cut:])
net.evaluate(x[cut:], y[cut:])""",
    "a model is tuned on later rows, and tested after them": """clean
x, y = windows(df["load"].values)
a, b = int(len(x) * 0.6), int(len(x) * 0.8)
net.fit(x[:a], y[:a])
net.fit(x[a:b], y[a:b])
net.evaluate(x[a:b], y[a:b]), net.evaluate(x[b:], y[b:])""",
    "a saved model is loaded, or else trained": """fit-before-split
x, y = windows(StandardScaler().fit_transform(df[["load"]]))
cut = int(len(x) * 0.8)
try:
    model = keras.models.load_model("model.keras")
except OSError:
    net.fit(x[:cut], y[:cut])
model.evaluate(x[cut:], y[cut:])""",
    "only the test rows are interpolated": """backward-fill
cut = int(len(df) * 0.8)
net.fit(*windows(df["load"][:cut].values))
net.evaluate(*windows(df["load"][cut:].interpolate().values))""",
    "only the test windows hold their targets": """window-overlap
cut = int(len(df) * 0.8)
net.fit(*windows(df["load"].values[:cut]))
s = df["load"].values[cut:]
net.evaluate(np.array([s[i + 1 : i + 25] for i in range(len(s) - 24)]), s[24:])""",
    "a prediction is compared with the last input": """clean
x, y = windows(df["load"].values)
cut = int(len(x) * 0.8)
change = np.mean(Ridge().fit(x[:cut], y[:cut]).predict(x[cut:]) - x[cut:, -1])""",
    "a lead of a month of hours": """future-feature
df["later"] = df["heat"].shift(-720)
scored(df[["later"]], df["load"])""",
    "a lag that is chosen from the data": """clean
scored(*windows(df["load"].values, np.argmax(prepare(df["load"]) < 0.05)))""",
    "columns chosen by a pattern": """target-feature
df = df.loc[:, ~df.columns.str.contains("^Unnamed")]
df["mean"] = df["load"].rolling(3).mean()
scored(df[["mean"]], df["load"])""",
    "columns chosen by a prefix": """clean
df["lag_1"], df["mean"] = df["load"].shift(1), df["load"].rolling(3).mean()
scored(df[df.columns[df.columns.str.startswith("lag_")]], df["load"])""",
    "some columns are dropped by a test": """backward-fill
for name in df.columns:
    if df[name].isna().mean() > 0.5:
        df.drop(name, axis=1, inplace=True)
scored(*windows(df.interpolate().values))""",
    "two files are told apart by a flag": """future-feature
other = pd.read_csv("later.csv")
df["part"], other["part"] = "train", "test"
both = pd.concat([df, other])
both["next"] = both["load"].shift(-1)
rows = both[both["part"] == "train"]
scored(rows[["next"]], rows["load"])""",
    "values of other rows are written under a mask": """unknown
rows = df.reset_index()
for day in rows["time"]:
    rows.loc[rows["time"] == day, "old"] = rows.loc[rows["time"] == day - pd.Timedelta(days=1), "load"].values
scored(rows[["old"]], rows["load"])""",
    "an average of a file that runs newest first": """clean
df = pd.read_csv("prices.csv")[::-1]
df["mean"] = df["close"].ewm(span=12).mean().shift(1)
scored(df[["mean"]], df["close"])""",
    "a one-hot label from a comparison": """window-overlap
s, x, y = df["load"].values, [], []
for i in range(len(s) - 30):
    label = [1, 0] if s[i + 29] > s[i + 28] else [0, 1]
    x.append(s[i : i + 30])
    y.append(label)
net.fit(np.array(x), np.array(y))""",
    "a file in chunks": """shuffled-split
rows = pd.concat([chunk for chunk in pd.read_csv("load.csv", chunksize=10000)])
x, held_x, y, held_y = train_test_split(*windows(rows["load"].values))
Ridge().fit(x, y).score(held_x, held_y)""",
    "the totals of a wide table are a series": """fit-before-split
totals = pd.DataFrame({"all": table.iloc[:, 1:].sum(axis=0)})
scored(*windows(StandardScaler().fit_transform(totals)))""",
    "a regressor of Prophet": """fit-before-split
from prophet import Prophet
df["heat"] = StandardScaler().fit_transform(df[["heat"]])
model = Prophet().add_regressor("heat").fit(df[:-100])
np.mean(model.predict(df[-100:])["yhat"] - df["y"][-100:])""",
    "settings are ranked by the test score": """test-in-training
x, y = windows(df["load"].values)
scores = [{"alpha": a, "r2": Ridge(alpha=a).fit(x[:-500], y[:-500]).score(x[-500:], y[-500:])} for a in (1, 10)]
pd.DataFrame(scores).sort_values("r2")""",
    "a table of several models' scores": """clean
x, y = windows(df["load"].values)
models = [Ridge(), xgboost.XGBRegressor()]
scores = [{"r2": model.fit(x[:-500], y[:-500]).score(x[-500:], y[-500:])} for model in models]
pd.DataFrame(scores).sort_values("r2")""",
    "a confusion matrix is drawn": """clean
from sklearn.metrics import confusion_matrix, f1_score
x, y = windows(df["load"].values)
model = Ridge().fit(x[:-500], y[:-500])
counts = confusion_matrix(y[-500:], model.predict(x[-500:]))
for i in range(2):
    colour = "white" if counts[i, i] > counts.max() / 2 else "black"
f1_score(y[-500:], model.predict(x[-500:]))""",
    "a row of pixels is no window": """not-temporal
x, held_x, y, held_y = train_test_split(table.values[:, 1:].reshape(-1, 28, 28, 1), table.values[:, 0])
model = keras.Sequential([layers.Flatten(), layers.Dense(10)])
model.fit(x, y, validation_data=(held_x, held_y))""",
    "row numbers and running totals are no time": """not-temporal
sizes = table.groupby("town").size().reset_index().sort_values(0)
share = table["price"].cumsum()
x, held_x, y, held_y = train_test_split(table[["area"]], table["price"])
Ridge().fit(x, y).score(held_x, held_y)""",
    "forward is called by name": """window-overlap
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(1, 8, batch_first=True)
    def forward(self, x):
        return self.lstm(x)[0][:, -1]
x, _ = windows(df[["load"]].values)
torch.nn.MSELoss()(Net().forward(torch.tensor(x)), torch.tensor(x[:, -1])).backward()""",
    "test windows start in the last validation rows": """clean
old, test = df[df.index.year <= 2022]["load"].values, df[df.index.year >= 2023]["load"].values
cut = int(len(old) * 0.9)
net.fit(*windows(old[:cut]), validation_data=windows(old[cut:]), callbacks=[keras.callbacks.EarlyStopping()])
net.evaluate(*windows(np.concatenate([old[-24:], test])))""",
    "the best score in an array": """test-in-training
x, y = windows(df["load"].values)
scores = np.zeros(100)
for k in range(100):
    scores[k] = Ridge(alpha=k).fit(x[:-500], y[:-500]).score(x[-500:], y[-500:])
best = scores.argmax()""",
    "names that are worked out from the data": """unknown
names = list(df.std().sort_values().index.values + prepare(df))
scored(df[names], df["load"])""",
    "a lead into the period of a return": """future-feature
df["next"] = df["load"].shift(-2)
scored(df[["next"]], df["load"].shift(-5) / df["load"] - 1)""",
    "the base of a return is known": """clean
scored(df[["load"]], df["load"].shift(-5) / df["load"] - 1)""",
    "validation chooses the epoch, and the test the width": """test-in-training
x, y = (torch.tensor(part) for part in windows(df["load"].values))
loss, best, lowest = torch.nn.MSELoss(), 1e9, 1e9
for width in (8, 16):
    model = torch.nn.Sequential(torch.nn.Linear(24, width), torch.nn.Linear(width, 1))
    for epoch in range(100):
        loss(model(x[:-400]), y[:-400]).backward()
        if loss(model(x[-400:-200]), y[-400:-200]) < best:
            kept = model
    if loss(model(x[-200:]), y[-200:]) < lowest:
        chosen = width""",
    "a cut at the first row that passes a test": """fit-before-split
table["z"] = StandardScaler().fit_transform(table[["load"]])
cut = table[table["season"] == "winter"].index[0]
model = Ridge().fit(*windows(table["z"].values[:cut]))
model.score(*windows(table["z"].values[cut:]))""",
    "a reading that is corrected by hand": """clean
df.loc[df["temp"] > 50, "load"] = 4.5
scored(df[["temp"]], df["load"])""",
    "an import that was deleted": """fit-before-split
scored(*windows(MinMaxScaler().fit_transform(df[["load"]])))""",
    "a scaler of its own for the test file, whose forecasts are only drawn": """fit-before-split
net.fit(*windows(StandardScaler().fit_transform(df[["load"]])))
net.predict(windows(StandardScaler().fit_transform(pd.read_csv("later.csv")[["load"]]))[0])""",
    "columns that are scaled in place by position": """clean
df = df[["load", "temp"]].assign(label=df["load"].shift(-1))
df.iloc[:, :-1] = df.iloc[:, :-1] / 10
df.iloc[:, -1:] = df.iloc[:, -1:] / 10
scored(df.values[:, :-1], df.values[:, -1])""",
    "folds that each test on all later windows": """clean
x, y = windows(df["load"].values)
for fold in range(5):
    end = int(len(x) * 0.6) + fold * int(len(x) * 0.08)
    Ridge().fit(x[:end], y[:end]).score(x[end:], y[end:])""",
    "a horizon that the user types, on a table of unknown origin": """unknown
made, days = prepare(df)[["load"]], int(input())
x, y = made.values[:-days], made["load"].shift(-days).values[:-days]
a, b, c, d = train_test_split(x, y, shuffle=False)
Ridge().fit(a, c).score(b, d)""",
    "a scaler that saw the validation rows, with a test that is set aside": """clean
scaler = StandardScaler()
train, test = scaler.fit_transform(df[["load"]][:-500]), scaler.transform(df[["load"]][-500:])
net.fit(*windows(train), validation_split=0.2)""",
    "a forecast less the last known value is no score": """test-in-training
s = df["load"].values
x, y = windows(s)
net.fit(x[:-500], y[:-500], validation_data=(x[-500:], y[-500:]), callbacks=[keras.callbacks.EarlyStopping()])
net.evaluate(x[-500:], y[-500:])
gain = np.array([net.predict(x[-1:])[0] for day in range(30)]) - s[-1]""",
    "a training score on the last step of the horizon": """clean
s = StandardScaler().fit_transform(df[["load"]])[:, 0]
x, y = (np.array([s[i + a : i + b] for i in range(len(s) - 67)]) for a, b in ((0, 60), (60, 67)))
net.fit(x, y)
error = np.mean(abs(net.predict(x)[:, -1] - y[:, -1]))""",
    "a random split of rows whose date is dropped": """unknown
a, b, c, d = train_test_split(table.drop(columns=["Date", "price"]), table["price"])
Ridge().fit(a, c).score(b, d)""",
    "a table in an archive of arrays": """clean
net.fit(*windows(pd.DataFrame(np.load("load.npz")["data"]).iloc[:, :-1].values))""",
    "a random split of a frame that was cut at a date": """shuffled-split
x, y = df.reset_index().query("time <= '2020-06-01'")[["temp"]], df[df.index <= "2020-06-01"][["load"]]
y.set_index(x.index, inplace=True)
a, b, c, d = train_test_split(x, y)
xgboost.XGBRegressor().fit(a, c, eval_set=[(b, d)])""",
    "a simulated flow that follows the rain of three days before": """clean
rain = np.sin(np.arange(1500)) + np.random.normal(0, 0.2, 1500)
flow = np.roll(rain, 3) + np.random.normal(0, 0.1, 1500)
net.fit(windows(rain)[0], windows(flow)[1])""",
    "inputs that were all scaled, with labels from another file": """fit-before-split
x, y = windows(StandardScaler().fit_transform(df))[0], table["price"].values[24:]
net.fit(x[:-500], y[:-500])
net.evaluate(x[-500:], y[-500:])""",
    "a score on all rows beside the test score": """clean
s = df[["load"]].values
x, y = windows(StandardScaler().fit(s[:-400]).transform(s))
net.fit(x[:-800], y[:-800], validation_data=(x[-800:-400], y[-800:-400]))
net.evaluate(x[-400:], y[-400:])
net.evaluate(x, y)""",
    "frames that are looked up by their names": """clean
years = {}
for name in prepare():
    years[name[:-4]] = pd.read_csv(name)
train, val, test = (windows(years[year].values) for year in ("2018", "2019", "2020"))
train = windows(pd.concat([years["2017"], years["2018"]]).values)
net.fit(*train, validation_data=val, callbacks=[keras.callbacks.EarlyStopping()])
net.evaluate(*val)
net.evaluate(*test)""",
    "rows before the first date of another file": """shuffled-split
df = df.reset_index()
df = df[df["time"] < pd.read_csv("test.csv", parse_dates=["time"])["time"].min()]
a, b, c, d = train_test_split(df[["temp"]], df["load"])
Ridge().fit(a, c).score(b, d)""",
    "a distribution that is fitted to all rows": """fit-before-split
from scipy import stats
mean, deviation = stats.norm.fit(df["load"])
scored(*windows(stats.norm.cdf(df["load"].values, mean, deviation)))""",
    "the months of dates that were numbers": """clean
months = pd.to_datetime(np.arange(9000), unit="D").month
scored(*windows(np.sin(months) + months.isin([11, 12])))""",
    "a forecast from inside the rows that chose the epoch": """test-in-training
x, y = windows(df["load"].values)
cut = int(len(x) * 0.9)
net.fit(x[:cut], y[:cut], validation_data=(x[cut:], y[cut:]), callbacks=[keras.callbacks.EarlyStopping()])
net.evaluate(x[cut:], y[cut:])
net.predict(x[cut + 72 : cut + 96])""",
    "the forecasts of a final refit, compared with earlier ones": """clean
x, y = windows(df["load"].values)
before = Ridge().fit(x[:-500], y[:-500]).predict(x[-500:])
from sklearn.metrics import mean_squared_error
mean_squared_error(before, Ridge().fit(x, y).predict(x[-500:]))""",
    "Windows": """clean
train, val, test = lg.Windows(df, lookback=168, horizon=24, target="load").split(val=0.15, test=0.15, scale="standard")
stop = keras.callbacks.EarlyStopping()
net.fit(train.to_tf(256, shuffle=True), validation_data=val.to_tf(256), callbacks=[stop])
net.evaluate(test.x, test.y)""",
    "Windows of rows that were all scaled": """fit-before-split
train, test = lg.Windows(StandardScaler().fit_transform(df), lookback=168, horizon=24).split(test=0.2)
net.fit(train.batches(256))
net.evaluate(test.x, test.y)""",
    "Windows of a centred mean": """two-sided-filter
df["smooth"] = df["load"].rolling(5, center=True).mean()
w = lg.Windows(df, lookback=168, horizon=24, target="load")
net.fit(w.x, w.y)""",
}


@pytest.mark.parametrize("idiom", IDIOMS.values(), ids=IDIOMS)
def test_idiom(idiom):
    expected, code = idiom.split("\n", 1)
    report = analyse(Source(Path("model.py"), PRELUDE + code))
    assert ({f.rule for f in report.findings if f.severity != "note"} or {report.fits[0].verdict}) == {expected}


@pytest.mark.parametrize(("end", "rules"), [("i + n + h", ["window-overlap"]), ("i + n + 1", []), ("i + n", [])])
def test_a_helper_alone_is_flagged_only_if_it_leaks_under_every_model(end, rules):
    target = "s[i + 1 : i + n + 2]" if end == "i + n + 1" else "s[i + n : i + n + h]"
    code = (
        f"def cut(s, n, h):\n    r = range(len(s) - n - h)\n    return [s[i : {end}] for i in r], [{target} for i in r]"
    )
    assert [finding.rule for finding in analyse(Source(Path("cut.py"), code)).findings] == rules
