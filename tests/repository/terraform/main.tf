module "cluster" {
  source = "./cluster"
}
