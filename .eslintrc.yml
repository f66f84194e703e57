root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2019}
rules:
  eqeqeq: error
  max-len: [error, 120]
  no-var: error
  prefer-const: error
  semi: error
  # Users' text must stay text.
  no-eval: error
  no-restricted-properties: [error, {property: innerHTML}, {property: outerHTML}, {property: insertAdjacentHTML}]
  # A page's scripts share one scope, in which tsc checks the names.
  no-undef: "off"
  no-unused-vars: [error, {vars: local}]
