/** {@link dev.tidepool.internal.PoolService}, which every way into a pool calls. Not for users. */
@NullMarked
package dev.tidepool.internal;

import org.jspecify.annotations.NullMarked;
