/**
 * Tasks that outlive the process, in SQLite (needs vertx-sql-client and sqlite-jdbc) or PostgreSQL
 * (needs vertx-pg-client). The store only records, claims, renews and releases; the pool decides.
 */
@NullMarked
package dev.tidepool.store;

import org.jspecify.annotations.NullMarked;
