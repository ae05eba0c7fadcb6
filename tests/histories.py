"""Tables with several rows a person, whose structure is known."""

import numpy as np
import pandas as pd


def make_visits(people=300, seed=0):
    """Patients with fixed facts, an age, a counter, a state that never reverts, a last event and a drifting weight."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        sex, born, weight = rng.choice(["F", "M"]), rng.integers(-9000, 9000), rng.normal(75, 14)
        day, stage, doctor = 18000 + rng.integers(400), 0, rng.integers(12)
        for visit in range(1, rng.integers(2, 12)):
            stage, weight = min(2, stage + (rng.random() < 0.2)), weight + rng.normal(0, 0.6)
            doctor = rng.integers(12) if rng.random() < 0.1 else doctor
            has_left = rng.random() < 0.06
            age, state = int((day - born) / 365.25), ["mild", "moderate", "severe"][stage]
            rows.append((5000 + person, sex, day, visit, age, state, round(weight, 1), f"ward {doctor}", has_left))
            day += rng.integers(60, 500)
            if has_left:
                break
    table = pd.DataFrame(
        rows, columns=["patient", "sex", "date", "visit", "age", "stage", "weight", "ward", "discharged"]
    )
    return table.assign(date=pd.to_datetime(table.date, unit="D"))


def make_ledger(people=60, months=14, seed=0):
    """Accounts with a monthly wage and rent, purchases at any time, and a running balance."""
    rng, parts = np.random.default_rng(seed), []
    for person in range(people):
        starts, wage = pd.date_range("2022-01-01", periods=months, freq="MS"), rng.integers(150, 400) * 10
        pay_day, rent_day, purchases = rng.integers(1, 12), rng.integers(14, 27), 2 * months
        dates = [starts + pd.Timedelta(days=pay_day), starts + pd.Timedelta(days=rent_day)]
        dates.append(starts[0] + pd.to_timedelta(rng.integers(30 * months, size=purchases), "D"))
        spent = (rng.uniform(0.05, 0.5, purchases) * wage).round(2)
        part = pd.DataFrame(
            {
                "account": f"AC-{person:04}",
                "date": np.concatenate(dates),
                "purpose": np.repeat(["wage", "rent", "purchase"], [months, months, purchases]),
                "amount": np.r_[[wage] * months, [wage * 0.4] * months, spent],
            }
        ).sort_values("date", kind="stable")
        signed = part.amount.where(part.purpose == "wage", -part.amount)
        parts.append(part.assign(balance=(rng.integers(3000, 9000) + signed.cumsum()).round(2)))
    return pd.concat(parts, ignore_index=True)


def make_orders(people=120, seed=0):
    """Customers, their invoices and the lines of those. Some invoices have no customer."""
    rng, rows, invoice = np.random.default_rng(seed), [], 70000
    for person in range(people):
        country, is_guest = rng.choice(["France", "Spain", "Italy"]), person % 8 == 0
        for _ in range(1 if is_guest else rng.integers(1, 5)):
            invoice, time = invoice + 1, pd.Timestamp("2023-01-01 09:00") + pd.Timedelta(days=rng.integers(300))
            time += pd.Timedelta(minutes=rng.integers(480))
            for product in rng.choice(15, rng.integers(1, 7), replace=False):
                count, price = rng.integers(1, 6), 2.5 + product
                customer = None if is_guest else f"C{person:05}"
                rows.append((customer, country, invoice, time, f"item {product}", count, price, count * price))
    return pd.DataFrame(
        rows, columns=["customer_id", "country", "invoice_no", "time", "product", "count", "price", "total"]
    )
