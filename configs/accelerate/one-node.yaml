# One node. Give the number of GPUs on the command line:
#   accelerate launch --config_file one-node.yaml --num_processes 8 -m hanying.train CONFIG
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
mixed_precision: "no"  # leaves the choice to train.precision
