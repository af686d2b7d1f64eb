openapi: 3.1.0
info:
  title: Weir
  version: "1"
  summary: The HTTP API of a Weir coordinator.
  description: Later releases add routes and fields, and keep those that are here. Times are ISO 8601, in UTC.
  license: {name: Apache 2.0, identifier: Apache-2.0}
security: [{token: []}]

paths:
  /healthz:
    get:
      operationId: health
      summary: Answers while the coordinator is alive.
      security: []
      responses: {"200": {$ref: "#/components/responses/Probe"}}
  /readyz:
    get:
      operationId: readiness
      summary: Whether the cluster can run a job, which takes a worker. A standby is ready while it knows a leader.
      security: []
      responses: {"200": {$ref: "#/components/responses/Probe"}, "503": {$ref: "#/components/responses/Refusal"}}
  /login:
    get:
      operationId: loginPage
      summary: The login page. It takes a key from its fragment, as in /login#key=KEY.
      security: []
      responses: {"200": {description: The page., content: {text/html: {}}}}
    post:
      operationId: login
      summary: Gives a session, which stands for the token, and sets the cookie that the dashboard's files need.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties: {key: {type: string, description: "The token, the key of a link, or a session."}}
      responses:
        "200":
          description: Logged in.
          content:
            application/json: {schema: {type: object, required: [session], properties: {session: {type: string}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /:
    get:
      operationId: dashboard
      summary: The dashboard.
      security: [{token: []}, {files: []}]
      responses:
        "200": {description: The page., content: {text/html: {}}}
        "303": {description: To the login page.}
  /assets/{file}:
    get:
      operationId: asset
      summary: A script or a style sheet of the dashboard.
      security: [{token: []}, {files: []}]
      parameters: [{name: file, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The file.}, default: {$ref: "#/components/responses/Refusal"}}
  /metrics:
    get:
      operationId: metrics
      summary: All jobs' metrics, in Prometheus's text format.
      responses: {"200": {description: The metrics., content: {text/plain: {}}}}

  /api:
    get:
      operationId: routes
      summary: Lists the routes.
      responses:
        "200":
          description: Each as "METHOD /path".
          content:
            application/json:
              schema: {type: object, required: [routes], properties: {routes: {type: array, items: {type: string}}}}
  /api/openapi.yaml:
    get:
      operationId: description
      summary: This description.
      responses: {"200": {description: OpenAPI., content: {application/yaml: {}}}}
  /api/job.schema.json:
    get:
      operationId: jobSchema
      summary: The JSON Schema of YAML jobs.
      responses: {"200": {description: The schema., content: {application/json: {schema: {type: object}}}}}
  /api/cluster:
    get:
      operationId: cluster
      summary: The coordinator and its workers.
      responses:
        "200": {description: The cluster., content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
  /api/workers/{id}/kill:
    post:
      operationId: killWorker
      summary: Kills a worker of a local cluster with SIGKILL. Another takes its place.
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: The worker that was killed., content: {application/json: {schema: {$ref: "#/components/schemas/Worker"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/check:
    post:
      operationId: check
      summary: Checks a job's text, and plans it. A job that is wrong is an answer, not a refusal.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/JobText"}}}}
      responses:
        "200": {description: The verdict., content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /api/jobs:
    get:
      operationId: jobs
      summary: The status of each job.
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties: {jobs: {type: array, items: {$ref: "#/components/schemas/Status"}}}
    post:
      operationId: submit
      summary: Starts a job, or resumes it.
      requestBody: {$ref: "#/components/requestBodies/Job"}
      responses: &status
        "200": {description: The job's status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/jobs/{name}:
    parameters: &job [{name: name, in: path, required: true, schema: {type: string}}]
    get: {operationId: status, summary: A job's status., responses: *status}
  /api/jobs/{name}/why:
    parameters: *job
    get:
      operationId: why
      summary: What a job waits for, and what to change.
      responses:
        "200": {description: The diagnosis., content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/jobs/{name}/graph:
    parameters: *job
    get:
      operationId: graph
      summary: A job's nodes and edges, with live figures while it runs. They change once a second.
      responses:
        "200": {description: The graph., content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/jobs/{name}/history:
    parameters: *job
    get:
      operationId: history
      summary: A job's rates, checkpoints and restarts, since this coordinator took it up.
      responses:
        "200": {description: Each list is oldest first., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/jobs/{name}/sample:
    parameters: *job
    get:
      operationId: sample
      summary: The latest rows on an output of a running job, whether or not anything reads it.
      parameters:
        - name: node
          in: query
          required: true
          description: A node, or a side output such as revenue.late. A sink gives the rows that it takes.
          schema: {type: string}
        - name: as
          in: query
          description: With `text`, each row is the text of its JSON, for clients whose parser would round numbers.
          schema: {enum: [text]}
      responses:
        "200": {description: The rows., content: {application/json: {schema: {$ref: "#/components/schemas/Sample"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/jobs/{name}/logs:
    parameters: *job
    get:
      operationId: logs
      summary: The latest 10,000 entries about a job in the coordinator's log folder.
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [name, entries]
                properties:
                  name: {type: string}
                  entries: {type: array, items: {$ref: "#/components/schemas/LogEntry"}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/jobs/{name}/cancel:
    parameters: *job
    post: {operationId: cancel, summary: "Ends a job, which keeps its last checkpoint. Answers at once.", responses: *status}
  /api/jobs/{name}/stop:
    parameters: *job
    post:
      operationId: stop
      summary: Ends a job after one more checkpoint. With a savepoint or a drain, it answers when that is done.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {savepoint: {type: string, description: An absolute path.}, drain: {type: boolean}}}
      responses: *status
  /api/jobs/{name}/savepoint:
    parameters: *job
    post:
      operationId: savepoint
      summary: Copies a job's state to a folder, and answers when that is done.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [path], properties: {path: {type: string, description: An absolute path.}}}
      responses: *status
  /api/jobs/{name}/rescale:
    parameters: *job
    post:
      operationId: rescale
      summary: Changes a job's parallelism, and answers when it runs again.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [parallelism], properties: {parallelism: {type: integer, minimum: 1, maximum: 1024}}}
      responses: *status
  /api/jobs/{name}/upgrade:
    parameters: *job
    post:
      operationId: upgrade
      summary: Gives a running job a new plan, and answers when that has a checkpoint.
      requestBody: {$ref: "#/components/requestBodies/Job"}
      responses: *status

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The cluster's token, or a session."}
    files: {type: apiKey, in: cookie, name: weir-PORT, description: "Set by the login. It opens the dashboard's files, and no data."}

  requestBodies:
    Job:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/JobText"}}
        application/x-protobuf: {schema: {type: string, description: The planned job that the command line sends.}}

  responses:
    Probe:
      description: It is so.
      content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}
    Refusal:
      description: >-
        400 for a wrong call, 401 without a token, 403 for a change with the read-only one, 404, 405, 409 if it cannot be
        done now, 413, or 503. From a standby, 503 with Retry-After means that nothing was done, and 502 that it is not known.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}

  schemas:
    Time: {type: string, format: date-time}
    Words: {type: array, items: {type: string}}
    Counts: {type: object, additionalProperties: {type: integer}, description: "A node's counters, such as in, out and late."}
    Ledger: {type: object, additionalProperties: {$ref: "#/components/schemas/Counts"}}

    Worker:
      type: object
      required: [id, pid, cores, address, memory_bytes, jobs, local]
      properties:
        id: {type: string}
        pid: {type: integer}
        cores: {type: integer}
        address: {type: string}
        memory_bytes: {type: integer, description: Resident.}
        jobs: {$ref: "#/components/schemas/Words", description: Those that have tasks on it.}
        local: {type: boolean, description: "It belongs to a local cluster, so it can be killed and will be replaced."}
        leaving: {type: boolean, description: "It has had a SIGTERM, and its jobs are being moved."}
    Cluster:
      type: object
      required: [coordinator, workers]
      properties:
        coordinator:
          type: object
          required: [pid, version, memory_bytes, folder, takes_jobs]
          properties:
            pid: {type: integer}
            version: {type: string}
            memory_bytes: {type: integer}
            folder: {type: string, description: What the paths in a job's text are relative to by default.}
            takes_jobs: {type: boolean, description: "False for the cluster of a `weir run`, which ends with its one job."}
            url: {type: string, description: "The leader's own, whichever coordinator was asked."}
            confined: {type: boolean, description: "It restricts what jobs may use, and so takes them only as text."}
        workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}

    Status:
      type: object
      required: [name, state, restarts, checkpoints, ledger, warnings, resumed, done_already]
      properties:
        name: {type: string}
        state: {enum: [PENDING, RUNNING, RESTARTING, FINISHED, STOPPED, CANCELED, FAILED]}
        restarts: {type: integer}
        checkpoints: {type: integer, description: "The completed ones, across restarts."}
        ledger: {$ref: "#/components/schemas/Ledger", description: As of the last checkpoint.}
        live: {$ref: "#/components/schemas/Ledger"}
        warnings: {$ref: "#/components/schemas/Words"}
        resumed: {type: boolean}
        done_already: {type: boolean}
        parallelism: {type: integer}
        workers: {$ref: "#/components/schemas/Words"}
        watermark: {$ref: "#/components/schemas/Time"}
        lag: {type: object, additionalProperties: {type: integer}, description: Records left to read in each source that can tell.}
        checkpoint_path: {type: string}
        checkpoint_ms: {type: integer}
        error: {type: string}
        last_failure: {type: string}
        upgrade_failure: {type: string}
        outage_since: {$ref: "#/components/schemas/Time"}

    JobText:
      type: object
      required: [text]
      properties:
        text: {type: string, description: At most 1 MiB.}
        language: {enum: [yaml, sql], description: By default yaml.}
        name: {type: string, description: In place of the job's own.}
        folder: {type: string, description: An absolute path that the job's paths are relative to.}
        variables: {type: object, additionalProperties: {type: string}, description: "For ${NAME}. The environment is not read."}
        parallelism: {type: integer, minimum: 1, maximum: 1024}
        batch: {type: boolean}
        fresh: {type: boolean, description: First remove the job's earlier state and part files.}
        savepoint: {type: string, description: An absolute path to start from.}
        drop_state: {$ref: "#/components/schemas/Words"}
        allow_duplicates: {type: boolean}
    Remark:
      type: object
      required: [message]
      properties:
        message: {type: string}
        line: {type: integer, description: "From 1. Absent, with column, if the remark has no place in the text."}
        column: {type: integer, description: "From 1, in characters."}
    Verdict:
      type: object
      required: [valid, errors, warnings]
      properties:
        valid: {type: boolean}
        errors: {type: array, items: {$ref: "#/components/schemas/Remark"}}
        warnings: {type: array, items: {$ref: "#/components/schemas/Remark"}}
        name: {type: string}
        graph: {$ref: "#/components/schemas/Graph"}

    Finding:
      type: object
      required: [cause, text]
      properties:
        cause: {type: string, description: "A fixed word, such as silent_split. docs/monitoring.md lists them."}
        node: {type: string}
        text: {type: string, description: What is so.}
        advice: {type: string, description: What to set or do.}
    Why:
      type: object
      required: [name, state, healthy, settled, summary, causes, notes]
      properties:
        name: {type: string}
        state: {type: string}
        healthy: {type: boolean, description: There are no causes.}
        settled: {type: boolean, description: "False in the first seconds of an attempt, when a trouble may not show yet."}
        summary: {type: string, description: "The first cause with its advice, or else that all is well."}
        causes: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: The gravest first.}
        notes: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: What is worth knowing and no trouble.}

    Load:
      type: object
      description: Shares of the last five seconds, which add up to 1.
      required: [busy, waiting, backpressured, idle]
      properties:
        busy: {type: number, description: Reading or computing.}
        waiting: {type: number, description: "For a sink, a service or the state's disk."}
        backpressured: {type: number, description: For a later stage to take rows.}
        idle: {type: number, description: For input.}
    Task:
      type: object
      required: [index, worker, rows, rate, load]
      properties:
        index: {type: integer, description: From 0.}
        worker: {type: string}
        rows: {type: integer, description: That the node has taken or read in this task since the last restart.}
        rate: {type: number, description: The same in a second.}
        load: {$ref: "#/components/schemas/Load"}
        watermark: {$ref: "#/components/schemas/Time"}
        state_bytes: {type: integer}
        hot_key:
          type: object
          description: The commonest key in a sample of its rows.
          required: [key, share]
          properties: {key: {type: string}, share: {type: number}}
    Split:
      type: object
      required: [name, task, rows, silent_seconds, idle]
      properties:
        name: {type: string}
        task: {type: integer}
        rows: {type: integer, description: Read since the last restart.}
        watermark: {$ref: "#/components/schemas/Time"}
        silent_seconds: {type: number}
        idle: {type: boolean, description: "Silent for idle_after, so it holds nothing back."}
        lag: {type: integer}
    Output:
      type: object
      required: [name, columns, unread_columns, connected]
      properties:
        name: {type: string, description: "As `from` spells it: revenue, or revenue.late."}
        columns: {type: array, items: {type: object, required: [name, type], properties: {name: {type: string}, type: {type: string}}}}
        unread_columns: {$ref: "#/components/schemas/Words", description: "Nothing after it reads these, so samples may lack them."}
        connected: {type: boolean}
        rate: {type: number, description: Rows a second.}
        bytes_rate: {type: number}
    Node:
      type: object
      required: [name, kind, role, stage, does, outputs]
      properties:
        name: {type: string}
        kind: {type: string}
        role: {enum: [source, operator, sink]}
        stage: {type: integer, description: "From 1. The nodes of a stage share its tasks, and so their load."}
        does: {type: string, description: In words.}
        outputs: {type: array, items: {$ref: "#/components/schemas/Output"}, description: The main one first; a sink has none such.}
        counts: {$ref: "#/components/schemas/Counts", description: "Its ledger: live, or else as of the last checkpoint."}
        rate: {type: number, description: Rows that it takes or reads in a second.}
        load: {$ref: "#/components/schemas/Load", description: Of its most loaded task.}
        watermark: {$ref: "#/components/schemas/Time", description: The least of its tasks'.}
        state_bytes: {type: integer}
        lag: {type: integer}
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
        splits:
          type: array
          items: {$ref: "#/components/schemas/Split"}
          description: Of a source's open splits, the few of each task that are furthest behind or busiest.
    Edge:
      type: object
      required: [from, output, to, shuffle]
      properties:
        from: {type: string}
        output: {type: string, description: The name of one of that node's outputs.}
        to: {type: string}
        shuffle: {type: boolean}
        rate: {type: number}
        backpressured: {type: number, description: "The share of its time that the most held sender waited for this edge."}
    Graph:
      type: object
      required: [nodes, edges]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}, description: Each after its inputs.}
        edges: {type: array, items: {$ref: "#/components/schemas/Edge"}}

    History:
      type: object
      required: [points, checkpoints, restarts]
      properties:
        points:
          type: array
          description: One a second, and at most 600; older ones are merged, so they thin out.
          items:
            type: object
            required: [time, read_rate, written_rate, late_rate, state_bytes]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              read_rate: {type: number}
              written_rate: {type: number}
              late_rate: {type: number}
              state_bytes: {type: integer}
              watermark_lag_seconds: {type: number, description: The clock less the job's watermark.}
        checkpoints:
          type: array
          description: The last 200.
          items:
            type: object
            required: [number, begun, completed, ms]
            properties:
              number: {type: integer, description: One that failed leaves its number to the next.}
              begun: {$ref: "#/components/schemas/Time"}
              completed: {type: boolean}
              ms: {type: number}
              bytes: {type: integer, description: Of all its state's files.}
              phases_ms:
                type: object
                description: The first three are each the longest of any task, and overlap.
                required: [align, state, sinks, metadata, commit]
                properties:
                  align: {type: number, description: For the barrier to reach a task on all inputs.}
                  state: {type: number, description: To write and upload state.}
                  sinks: {type: number, description: For sinks to stage their rows.}
                  metadata: {type: number, description: To store the checkpoint's own file.}
                  commit: {type: number, description: To publish the output.}
        restarts:
          type: array
          description: The last 100.
          items:
            type: object
            required: [time, reason]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              reason: {type: string}
              recovery_ms: {type: number, description: Until it ran again. Absent if it has not.}

    Sample:
      type: object
      required: [node, rows]
      properties:
        node: {type: string}
        rows:
          type: array
          description: The latest of each task, oldest first; about 100 at most.
          items:
            type: object
            required: [stream, number, seen, row]
            properties:
              stream: {type: string, description: "Names the attempt, the task and the output that the row came by."}
              number: {type: integer, description: "Counts the rows of that stream, so a gap is rows that were not sampled."}
              seen: {$ref: "#/components/schemas/Time"}
              row: {type: [object, string]}
              cut: {type: boolean, description: "Its JSON is over 4 KiB, so `row` is a string with the start of that."}
              op: {enum: [+I, -U, +U, -D], description: In a changelog.}
              time: {$ref: "#/components/schemas/Time", description: Its event time.}
              watermark: {$ref: "#/components/schemas/Time", description: "Its split's just before it, if the row was behind that."}
    LogEntry:
      type: object
      required: [time, process, level, message]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        process: {type: string}
        level: {type: string}
        job: {type: string}
        message: {type: string}
