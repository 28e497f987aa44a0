/**
 * One pool as its callers meet it: its types, its members, its start and its close. Not for users.
 */
@NullMarked
package dev.tidepool.pool;

import org.jspecify.annotations.NullMarked;
