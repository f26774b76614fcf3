"""Run one Heatcore command on Dask workers that SLURM starts for it, and stops afterwards.

    python deploy/slurm_workers.py --jobs 4 lst city.tif --out lst.tif

Put the site's queue, account and network interface in ~/.config/dask/jobqueue.yaml. The workers
take work only over TLS, with a key that is made for this run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from dask_jobqueue import SLURMCluster

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jobs", type=int, default=4)
parser.add_argument("--memory", default="8GB")
parser.add_argument("command", nargs=argparse.REMAINDER)
given = parser.parse_args()

with (
    tempfile.TemporaryDirectory() as private,
    SLURMCluster(
        cores=1,
        memory=given.memory,
        security=True,
        protocol="tls",
        shared_temp_directory=os.getcwd(),  # the workers read their key from here
        scheduler_options={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster,
):
    cluster.scale(jobs=given.jobs)
    key, certificate = Path(private, "key.pem"), Path(private, "certificate.pem")
    key.write_text(cluster.security.tls_client_key)
    certificate.write_text(cluster.security.tls_client_cert)
    tls = {
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(certificate),
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": str(certificate),
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": str(key),
    }
    line = ["heatcore", *given.command, "--scheduler", cluster.scheduler_address]
    sys.exit(subprocess.run(line, env=os.environ | tls).returncode)
