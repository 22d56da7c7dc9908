steps:
  - name: log in
    url: /login
    body: user={buyer}
  - name: fill the cart
    url: /carts
    body: {quantity: 1}
    capture:
      cart: {json: cart.id}
  - name: check out
    together: true
    method: POST
    url: /carts/{cart}/checkout
  - name: wait for the result
    url: /carts/{cart}
    again: pending
    sold: bought
    sold-out: sold out
cancel:
  - name: cancel
    method: POST
    url: /carts/{cart}/cancel
    expect: cancelled
