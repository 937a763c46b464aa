# Two nodes of 8 GPUs that share the store. On each, with R = 0 or 1:
#   accelerate launch --config_file several-nodes.yaml --main_process_ip NODE0 --machine_rank R -m hanying.train CONFIG
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16  # the total over all nodes
machine_rank: 0
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"  # leaves the choice to train.precision
