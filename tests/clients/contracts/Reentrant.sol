// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

interface Hook { function notify() external; }

contract Reentrant {
    uint guarded;
    uint exposed;
    bool locked;

    function setGuarded(uint value) public { require(!locked); guarded = value; }
    function setExposed(uint value) public { exposed = value; }

    function run(Hook hook) public {
        require(!locked);
        locked = true;
        (uint first, uint second) = (guarded, exposed);
        hook.notify();
        assert(guarded == first); // holds
        assert(exposed == second); // fails
        locked = false;
    }
}
