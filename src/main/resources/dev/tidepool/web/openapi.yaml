openapi: 3.0.3
info:
  title: Tidepool
  version: '1'
  description: >-
    Every POST needs the content type application/json. A body may have 1 MiB and 64 levels.
    The token is required only if one is configured.
security:
  - token: []
paths:
  /health:
    get:
      summary: Whether every pool can take and run tasks
      security: []
      responses:
        '200': { description: They do }
        '503': { description: 'One is not started, drains or cannot use its store' }
  /health/live:
    get:
      summary: Whether the process is alive
      security: []
      responses:
        '200': { description: It is }
  /metrics:
    get:
      summary: Meters in the Prometheus text format
      responses:
        '200': { description: The scrape }
  /api/pools:
    get:
      summary: The stats of each pool, and the labels of the actions
      parameters:
        - { name: stats, in: query, description: false for the names alone, schema: { type: boolean } }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/actions/{label}:
    post:
      summary: Run one of the actions that the dashboard shows as buttons
      parameters:
        - $ref: '#/components/parameters/label'
        - { name: pool, in: query, description: The pool to act on; the first by default, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Empty' }
      responses:
        '202': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/tasks:
    get:
      summary: Tasks that match, newest first, with next for the following page
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/filter'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/limit'
      responses:
        '200': { $ref: '#/components/responses/Tasks' }
        default: { $ref: '#/components/responses/Error' }
    post:
      summary: Submit a task
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Submission' }
      responses:
        '200': { $ref: '#/components/responses/Status' }
        '202': { $ref: '#/components/responses/Status' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/tasks/{id}:
    get:
      summary: Look a task up
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/id'
      responses:
        '200': { $ref: '#/components/responses/Status' }
        default: { $ref: '#/components/responses/Error' }
    delete:
      summary: Cancel a task
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/id'
      responses:
        '200': { $ref: '#/components/responses/Status' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/task:
    get:
      summary: All about one task, its payload and errors included
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/anyId'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/counts:
    get:
      summary: How many tasks match, by state
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/filter'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/errors:
    get:
      summary: The dead tasks that match, grouped by type and error, with next for the following page
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/filter'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/history:
    get:
      summary: The stats and limit changes of all nodes since the last call
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/feed'
        - $ref: '#/components/parameters/after'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/retry:
    post:
      summary: Give dead tasks their attempts again
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Selection' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/runNow:
    post:
      summary: End the delay or backoff of waiting tasks
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Selection' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/cancel:
    post:
      summary: Cancel tasks that wait or run
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Selection' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/discard:
    post:
      summary: Cancel dead tasks
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Selection' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/schedules:
    get:
      summary: The schedules of the store, with their last and next runs
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/runSchedule:
    post:
      summary: Fire a schedule once more
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Schedule' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/stats:
    get:
      summary: The body of pool.stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/nodes:
    get:
      summary: Every node's stats in brief under nodes, and the ids of those that do not answer under silent
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/running:
    get:
      summary: Running tasks, the stuck ones with their stacks
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      responses:
        '200': { $ref: '#/components/responses/Tasks' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/failures:
    get:
      summary: The last 50 failures, newest first
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      responses:
        '200': { $ref: '#/components/responses/Tasks' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/dead:
    get:
      summary: Dead tasks in the store, newest first
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/before'
      responses:
        '200': { $ref: '#/components/responses/Tasks' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/dead/{id}/retry:
    post:
      summary: Give a dead task its attempts again
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/id'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Empty' }
      responses:
        '200': { $ref: '#/components/responses/Status' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/resize:
    post:
      summary: Change the bounds; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Bounds' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/pause:
    post:
      summary: Start no more tasks, of one type if it is given; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/TypeOrDownstream' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/resume:
    post:
      summary: Start tasks again, of one type if it is given; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/TypeOrDownstream' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/limit:
    post:
      summary: Bound the limit of a type or a downstream on every node, or set it free; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Limit' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/relearn:
    post:
      summary: Forget what was learnt about a type or a downstream, on every node; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/TypeOrDownstream' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/evidence:
    get:
      summary: The throughput and run time of a type or a downstream against concurrency, with its limit
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
        - { name: type, in: query, schema: { type: string } }
        - { name: downstream, in: query, description: In place of type, schema: { type: string } }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/stream:
    get:
      summary: Server-Sent Events named stats and event, the recent past first
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '200': { $ref: '#/components/responses/Stream' }
        default: { $ref: '#/components/responses/Error' }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  parameters:
    name: { name: name, in: path, required: true, schema: { type: string } }
    id: { name: id, in: path, required: true, schema: { type: string } }
    label: { name: label, in: path, required: true, schema: { type: string } }
    node: { name: node, in: query, description: One node of a cluster, schema: { type: string } }
    before: { name: before, in: query, description: The id that ended the last page, schema: { type: string } }
    anyId: { name: id, in: query, required: true, schema: { type: string } }
    filter: { name: filter, in: query, style: form, explode: true, schema: { $ref: '#/components/schemas/Filter' } }
    page: { name: page, in: query, description: The next of the page before, schema: { type: string } }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 50 } }
    feed: { name: feed, in: query, description: The feed of the last answer, schema: { type: string } }
    after: { name: after, in: query, description: The last of the last answer, schema: { type: integer } }
  responses:
    Object:
      description: An object
      content:
        application/json:
          schema: { type: object }
    Stream:
      description: An endless stream
      content:
        text/event-stream:
          schema: { type: string }
    Tasks:
      description: A list of tasks
      content:
        application/json:
          schema: { type: object, properties: { tasks: { type: array, items: { type: object } } } }
    Status:
      description: Where a task stands
      content:
        application/json:
          schema: { $ref: '#/components/schemas/Status' }
    Error:
      description: A failure code of the bus, or 401, 403, 405, 408, 413 or 415. A 429 has Retry-After.
      content:
        application/json:
          schema: { type: object, properties: { code: { type: integer }, error: { type: string } } }
  schemas:
    Empty: { type: object }
    TypeOrDownstream: { type: object, properties: { type: { type: string }, downstream: { type: string } } }
    Limit:
      type: object
      description: Names a type or a downstream.
      properties:
        type: { type: string }
        downstream: { type: string }
        min: { type: integer, minimum: 1 }
        max: { type: integer, minimum: 1 }
    Schedule: { type: object, required: [schedule], properties: { schedule: { type: string } } }
    Filter:
      type: object
      properties:
        id: { type: string }
        state: { type: string, enum: [queued, running, succeeded, failed, cancelled] }
        type: { type: string }
        key: { type: string }
        error: { type: string, description: Part of the last error; * is any text }
        group: { type: string, description: The id of a group of errors }
        since: { type: string, description: Epoch milliseconds or ISO 8601 with an offset }
        until: { type: string }
        durable: { type: boolean }
    Selection:
      type: object
      description: One of the three. A filter only counts, and answers with what to confirm.
      properties:
        id: { type: string }
        filter: { $ref: '#/components/schemas/Filter' }
        confirm: { type: string }
    Bounds:
      type: object
      properties:
        minWorkers: { type: integer, minimum: 0 }
        maxWorkers: { type: integer, minimum: 1 }
    Submission:
      type: object
      required: [type]
      additionalProperties: false
      properties:
        type: { type: string }
        payload: { type: object }
        reply: { type: string, enum: [result, accepted] }
        durable: { type: boolean }
        id: { type: string, maxLength: 256 }
        key: { type: string, maxLength: 256 }
        tenant: { type: string, maxLength: 256 }
        priority: { type: integer }
        delayMs: { type: integer, minimum: 0 }
        timeoutMs: { type: integer, minimum: 1 }
        deadlineMs: { type: integer, minimum: 1 }
        maxAttempts: { type: integer, minimum: 1 }
        backoffMs: { type: integer, minimum: 1 }
        maxBackoffMs: { type: integer, minimum: 1 }
        headers: { type: object, additionalProperties: { type: string } }
    Status:
      type: object
      properties:
        id: { type: string }
        state: { type: string, enum: [accepted, queued, running, succeeded, failed, cancelled] }
        durable: { type: boolean }
        joined: { type: boolean, description: An earlier task has this id. }
        cancelled: { type: boolean }
        result: {}
        code: { type: integer }
        error: { type: string }
        attempts: { type: integer }
        waitMs: { type: integer }
        runMs: { type: integer }
        progress: { type: object, properties: { done: { type: integer }, total: { type: integer } } }
