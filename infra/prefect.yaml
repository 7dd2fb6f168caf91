# Deployments for the work pool `firesift`. The worker's FIRESIFT_* variables give the workspace
# (as an absolute path or an s3:// address), the regions and the keys. worker.sh replaces the
# night's schedule with the setting `schedule`, if that is not the default. It stops the watch
# if there is such a setting, or no alert address.
name: firesift
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - name: night
    entrypoint: firesift.flows.schedules.scheduled_night
    tags: [firesift, night]
    work_pool: { name: firesift }
    schedules:
      - { cron: "0 4 * * *", timezone: UTC }
  - name: watch
    entrypoint: firesift.flows.schedules.scheduled_watch
    tags: [firesift, watch]
    work_pool: { name: firesift }
    schedules:
      - { cron: "*/10 * * * *", timezone: UTC }
  - name: week
    entrypoint: firesift.flows.schedules.scheduled_week
    tags: [firesift, week]
    work_pool: { name: firesift }
    schedules:
      - { cron: "0 10 * * 1", timezone: UTC }
  - name: backfill
    entrypoint: firesift.flows.orchestration.prefect_flows.backfill
    tags: [firesift, backfill]
    work_pool: { name: firesift }
  - name: train
    entrypoint: firesift.flows.orchestration.prefect_flows.training
    tags: [firesift, train]
    work_pool: { name: firesift }
