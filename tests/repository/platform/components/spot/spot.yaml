- op: add
  path: /spec/template/spec/requirements/-
  value: {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
