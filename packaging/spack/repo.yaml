repo:
  namespace: regul
