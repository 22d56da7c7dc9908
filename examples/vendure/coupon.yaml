# A guest buys with a coupon. The scarce units are the coupon's uses, not the tickets.
steps:
  - name: fill the cart
    url: /shop-api
    body:
      query: 'mutation { addItemToOrder(productVariantId: 1, quantity: 1) { __typename } }'
    expect: '"Order"'
    capture:
      token: {header: vendure-auth-token}
  - name: give an email address
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation ($email: String!) { setCustomerForOrder(input: {emailAddress: $email, firstName: "", lastName: ""}) { __typename } }'
      variables: {email: '{buyer}@example.com'}
    expect: '"Order"'
  - name: choose the shipping
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation { setOrderShippingMethod(shippingMethodId: [1]) { __typename } }'
    expect: '"Order"'
  - name: enter the coupon
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation { applyCouponCode(couponCode: "HALF") { __typename } }'
    sold-out: CouponCodeLimitError
    expect: '"Order"'
  - name: check out
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation { transitionOrderToState(state: "ArrangingPayment") { __typename ... on OrderStateTransitionError { transitionError } } }'
    together: true
    expect: '"Order"'
  - name: pay
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation { addPaymentToOrder(input: {method: "card", metadata: {}}) { __typename ... on Order { state } } }'
    sold: PaymentSettled
    sold-out: CouponRemovedDuringCheckoutError|PaymentFailedError
