/**
 * How the store reaches a database: statements, connections that heal, and migrations. It knows
 * nothing of tasks, and is not for users.
 */
@NullMarked
package dev.tidepool.store.db;

import org.jspecify.annotations.NullMarked;
