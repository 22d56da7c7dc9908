"""Creates Oscar's tables, and the one product that is on sale."""

import django
from django.apps import apps
from django.core.management import call_command


def create(model: str, **fields: object) -> object:
    return apps.get_model(model).objects.create(**fields)


django.setup()
call_command("migrate", verbosity=0)
tickets = create("catalogue.ProductClass", name="Tickets", requires_shipping=False)
create(
    "partner.StockRecord",
    product=create("catalogue.Product", product_class=tickets, title="Ticket"),
    partner=create("partner.Partner", name="Box office"),
    partner_sku="ticket",
    price=10,
    num_in_stock=3,
)
create("payment.SourceType", name="Card")
