# The flow of the shop under --shop.queue=true.
steps:
  - name: log in
    url: /login
    body: buyer={buyer}
  - name: join the queue
    together: true
    method: POST
    url: /queue
    again-status: 429
    capture:
      ticket: {json: ticket}
  - name: wait for the result
    url: /queue/{ticket}
    again: waiting
    sold: order placed
    sold-out: sold out
