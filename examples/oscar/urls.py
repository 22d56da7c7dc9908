"""Oscar's own pages, with the one part that it leaves to each shop: taking the payment."""

from django.apps import apps
from django.urls import include, path
from oscar.apps.checkout.views import PaymentDetailsView
from oscar.apps.payment.models import Source, SourceType
from oscar.core.prices import Price


class PayAtOnce(PaymentDetailsView):
    """Records a payment of the whole price, as a card gateway's success would."""

    def handle_payment(self, order_number: str, total: Price, **kwargs: object) -> None:
        card = SourceType.objects.get(name="Card")
        self.add_payment_source(Source(source_type=card, amount_debited=total.incl_tax))


urlpatterns = [
    path("checkout/preview/", PayAtOnce.as_view(preview=True)),
    path("", include(apps.get_app_config("oscar").urls[0])),
]
