// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Turnstile {
    enum State { Locked, Open, Broken }
    State state;
    uint coins;

    function pay() public { require(state == State.Locked); state = State.Open; coins++; }
    function pass() public { require(state == State.Open); state = coins > 1 ? State.Broken : State.Locked; }

    function check() public view {
        assert(state != State.Broken); // fails
    }
}
