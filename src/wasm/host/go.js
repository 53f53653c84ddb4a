// Go keeps its stacks in linear memory. To switch goroutines it returns from every WebAssembly
// call, and a loop then calls one frame at a time to resume it. These hooks give such a frame
// its context back.
"use strict";
const { NODE, ROOT_SLOT, SLOT_BYTES } = require("./tree.js");

const POINTER_BYTES = 8;

/**
 * @param {import("./tree.js").Tree} tree
 * @param {Job} job
 * @param {GoLayout} layout
 * @param {() => DataView} guestMemory
 */
function goHooks(tree, job, { addressBias, frameBytes, allocator }, guestMemory) {
  /**
   * The frames of the last walk that have not been resumed yet, outermost first. A goroutine
   * resumes them in turn, which without this would cost the square of its depth.
   * @type {{stack: number, callee: number, block: number, slot: number}[]}
   */
  let waiting = [];

  /**
   * A code address lies below the stack pointer that goes with it.
   * @param {DataView} memory
   * @param {number} stack
   */
  function frameAt(memory, stack) {
    const address = stack - POINTER_BYTES;
    const callee = memory.getUint32(address + 2, true) - addressBias;
    return { stack, callee, block: memory.getUint16(address, true), slot: ROOT_SLOT };
  }

  /**
   * @param {DataView} memory
   * @param {ReturnType<typeof frameAt>} innermost
   */
  function walk(memory, innermost) {
    const frames = [];
    for (let frame = innermost; frame.block < job.slotCounts[frame.callee] || !frames.length; ) {
      frames.push(frame);
      const bytes = frameBytes[frame.callee];
      // At block 0 a function has not made its frame yet.
      const stack = frame.stack + (frame.block ? bytes : 0) + POINTER_BYTES;
      if (!(bytes >= 0) || stack > memory.byteLength) break;
      frame = frameAt(memory, stack);
    }
    frames.reverse();
    for (let i = 1; i < frames.length; i++) {
      const { slot, callee, block } = frames[i - 1];
      frames[i].slot = tree.find(slot, callee) + NODE.slots + block * SLOT_BYTES;
    }
    return frames;
  }

  return {
    /**
     * Yields the slot of the frame that the loop is about to call.
     * @param {number} stack
     */
    goDispatch(stack) {
      const memory = guestMemory();
      const frame = frameAt(memory, stack >>> 0);
      const next = waiting.at(-1);
      if (next?.stack !== frame.stack || next.callee !== frame.callee || next.block !== frame.block)
        waiting = walk(memory, frame);
      const { slot } = waiting.pop() ?? frame;
      // Entering will count a call, and resuming is none.
      if (job.cpu && frame.block !== 0) tree.add(tree.find(slot, frame.callee), NODE.calls, -1);
      return slot;
    },

    /**
     * The function lacks stack, and will be entered again: takes back what its entry counted.
     * @param {number} node
     * @param {number} stack
     */
    goRetry(node, stack) {
      if (job.cpu) tree.add(node, NODE.calls, -1);
      if (!job.memory || tree.get(node, NODE.function) !== allocator) return;
      const size = guestMemory().getUint32((stack >>> 0) + 2 * POINTER_BYTES, true);
      tree.add(node, NODE.objects, -Math.sign(size));
      tree.add(node, NODE.space, -size);
    },
  };
}

module.exports = { goHooks };
