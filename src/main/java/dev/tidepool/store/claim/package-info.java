/**
 * How a node finds ready tasks, holds them while they run, and records their outcomes. It is not
 * for users.
 */
@NullMarked
package dev.tidepool.store.claim;

import org.jspecify.annotations.NullMarked;
