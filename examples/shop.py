"""Makes a small shop's database to try rowmint on: `python examples/shop.py shop.sqlite`. Everyone in it is made up."""

import datetime as dt
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from faker import Faker

SCHEMA = """
CREATE TABLE category (id INTEGER PRIMARY KEY, name VARCHAR(30) NOT NULL UNIQUE);
CREATE TABLE product (
    id INTEGER PRIMARY KEY,
    category_id INTEGER NOT NULL REFERENCES category (id),
    title VARCHAR(40) NOT NULL,
    price NUMERIC(8, 2) NOT NULL CHECK (price > 0)
);
CREATE TABLE customer (
    id INTEGER PRIMARY KEY,
    first_name VARCHAR(30) NOT NULL,
    last_name VARCHAR(30) NOT NULL,
    email VARCHAR(80) NOT NULL UNIQUE,
    joined DATE NOT NULL,
    tier VARCHAR(10) NOT NULL CHECK (tier IN ('basic', 'plus')),
    referred_by INTEGER REFERENCES customer (id)
);
CREATE TABLE "order" (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customer (id),
    placed DATE NOT NULL,
    total NUMERIC(10, 2) NOT NULL
);
CREATE TABLE order_line (
    order_id INTEGER NOT NULL REFERENCES "order" (id),
    product_id INTEGER NOT NULL REFERENCES product (id),
    quantity INTEGER NOT NULL CHECK (quantity >= 1),
    unit_price NUMERIC(8, 2) NOT NULL,
    PRIMARY KEY (order_id, product_id)
);
CREATE TABLE payment (
    id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL REFERENCES "order" (id),
    customer_id INTEGER NOT NULL REFERENCES customer (id),
    paid DATE NOT NULL,
    method VARCHAR(10) NOT NULL
);
CREATE INDEX order_by_customer ON "order" (customer_id, placed);
"""
RANGE = {
    "Tea": {"Green tea": 4.5, "Black tea": 3.9, "Mint tea": 3.2, "Tea gift box": 18.0},
    "Coffee": {"Espresso beans": 9.8, "Filter blend": 7.5, "Decaf blend": 8.2, "Cold brew kit": 21.0},
    "Equipment": {"Kettle": 39.0, "Grinder": 64.0, "Teapot": 24.5, "Paper filters": 2.4},
}


def make_shop(path: Path, customers: int = 400) -> None:
    rng, faker = random.Random(0), Faker()
    faker.seed_instance(0)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)

        def add(table: str, *values: object) -> int:
            cells = [str(each) if isinstance(each, dt.date) else each for each in values]
            return database.execute(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(cells))})', cells).lastrowid

        shelves = []
        for name, prices in RANGE.items():
            category = add("category", None, name)
            shelves.append([(add("product", None, category, *each), each[1]) for each in prices.items()])
        for number in range(customers):
            first, last = faker.first_name(), faker.last_name()
            day = dt.date(2022, 1, 1) + dt.timedelta(number * 700 // customers)
            tier = "plus" if rng.random() < 0.3 else "basic"
            referrer = rng.randint(1, number) if number and rng.random() < 0.25 else None
            email = f"{first}.{last}{number}@example.com".lower()
            customer = add("customer", None, first, last, email, day, tier, referrer)
            favourites, method = rng.choice(shelves[:2]), rng.choice(["card", "card", "transfer"])
            for _ in range(int(rng.expovariate(1 / 6 if tier == "plus" else 1 / 2.5))):
                day += dt.timedelta(1 + int(rng.expovariate(1 / 40)))
                basket = dict(rng.choices(favourites * 5 + shelves[2], k=rng.randint(1, 4)))
                lines = [(product, rng.randint(1, 3) if price < 10 else 1, price) for product, price in basket.items()]
                order = add("order", None, customer, day, round(sum(count * price for _, count, price in lines), 2))
                for line in lines:
                    add("order_line", order, *line)
                if rng.random() < 0.9:
                    add("payment", None, order, customer, day + dt.timedelta(0 if method == "card" else 3), method)


if __name__ == "__main__":
    target = Path(sys.argv[1] if sys.argv[1:] else "shop.sqlite")
    if target.exists():
        sys.exit(f"{target} exists. Choose another name.")
    make_shop(target)
