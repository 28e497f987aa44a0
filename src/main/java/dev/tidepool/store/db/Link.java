package dev.tidepool.store.db;

import io.vertx.core.Future;
import java.util.List;

/** One connection. Owned by the pool's context. */
interface Link {
  /**
   * Runs the statements as one transaction, and returns the rows of them all. It fails with a
   * {@link Fault}, or never answers.
   */
  Future<List<Row>> run(List<Statement> statements);

  boolean isOpen();

  /** Does not wait for the database. */
  void close();
}
