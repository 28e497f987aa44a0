// Drains empty jobs with Graphile Worker, and prints how many a second. See ColdDrainBench.
const { run, runMigrations, makeWorkerUtils, Logger } = require("graphile-worker");

const [connectionString, tasks, localQueue] = [process.argv[2], +process.argv[3], +process.argv[4]];
const logger = new Logger(() => () => {});

async function fill() {
  await runMigrations({ connectionString, logger });
  const utils = await makeWorkerUtils({ connectionString, logger });
  await utils.withPgClient((client) =>
    client.query(
      `SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
         SELECT ROW('noop', '{}', NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec FROM generate_series(1, $1)))`,
      [tasks],
    ),
  );
  await utils.release();
}

function drain() {
  let done = 0;
  let first;
  const noop = () => {
    first ??= performance.now();
    if (++done === tasks) {
      console.log((1000 * tasks) / (performance.now() - first));
      process.exit(0);
    }
  };
  const worker = { concurrentJobs: 24, maxPoolSize: 25, localQueue: { size: localQueue }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
  return run({ connectionString, logger, taskList: { noop }, preset: { worker } });
}

// Without a size for the local queue, it only fills the table.
localQueue ? drain() : fill();
