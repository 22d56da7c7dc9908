# A guest buys one ticket through Vendure's GraphQL API.
steps:
  - name: fill the cart
    url: /shop-api
    body:
      query: 'mutation { addItemToOrder(productVariantId: 1, quantity: 1) { __typename } }'
    sold-out: InsufficientStockError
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
  - name: check out
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation { transitionOrderToState(state: "ArrangingPayment") { __typename ... on OrderStateTransitionError { transitionError } } }'
    together: true
    sold-out: insufficient stock
    expect: '"Order"'
  - name: pay
    url: /shop-api
    header: ['Authorization: Bearer {token}']
    body:
      query: 'mutation { addPaymentToOrder(input: {method: "card", metadata: {}}) { __typename ... on Order { state } } }'
    sold: PaymentSettled

operations:
  edit the cart:
    after: choose the shipping
    steps:
      - name: add another ticket
        url: /shop-api
        header: ['Authorization: Bearer {token}']
        body:
          query: 'mutation { addItemToOrder(productVariantId: 1, quantity: 1) { __typename } }'
        sold-out: InsufficientStockError|OrderModificationError
        expect: '"Order"'
