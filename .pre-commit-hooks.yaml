- id: poolfit
  name: poolfit check
  description: Check the repository's node pools against its DaemonSets and workloads.
  entry: poolfit check
  args: [-f, .]
  language: python
  # A change to one file can break a pool in another, so the whole tree is read.
  pass_filenames: false
  files: (?i)(\.(ya?ml|json|tpl)|(^|/)kustomization)$
