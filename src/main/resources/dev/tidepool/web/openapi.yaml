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
      summary: Whether every pool accepts tasks
      security: []
      responses:
        '200': { description: They do }
        '503': { description: One is draining or not started }
  /metrics:
    get:
      summary: Meters in the Prometheus text format
      responses:
        '200': { description: The scrape }
  /api/pools:
    get:
      summary: The stats of each pool, and the labels of the actions
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/actions/{label}:
    post:
      summary: Run one of the actions that the dashboard shows as buttons
      parameters:
        - $ref: '#/components/parameters/label'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Empty' }
      responses:
        '202': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/tasks:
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
  /api/pools/{name}/stats:
    get:
      summary: The body of pool.stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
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
      summary: Start no more tasks; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Empty' }
      responses:
        '200': { $ref: '#/components/responses/Object' }
        default: { $ref: '#/components/responses/Error' }
  /api/pools/{name}/resume:
    post:
      summary: Start tasks again; answers with the stats
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Empty' }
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
      description: A failure code of the bus, or 401, 403, 413 or 415. A 429 has Retry-After.
      content:
        application/json:
          schema: { type: object, properties: { code: { type: integer }, error: { type: string } } }
  schemas:
    Empty: { type: object }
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
        priority: { type: integer }
        delayMs: { type: integer, minimum: 0 }
        timeoutMs: { type: integer, minimum: 1 }
        deadlineMs: { type: integer, minimum: 1 }
        maxAttempts: { type: integer, minimum: 1 }
        backoffMs: { type: integer, minimum: 1 }
        maxBackoffMs: { type: integer, minimum: 1 }
    Status:
      type: object
      properties:
        id: { type: string }
        state: { type: string, enum: [accepted, queued, running, succeeded, failed, cancelled] }
        durable: { type: boolean }
        cancelled: { type: boolean }
        result: {}
        code: { type: integer }
        error: { type: string }
        attempts: { type: integer }
        waitMs: { type: integer }
        runMs: { type: integer }
